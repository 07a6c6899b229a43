"""The command line, reports, simulated plants and the demo."""
