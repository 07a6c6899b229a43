"""Side-by-side measurements. Run one from the checkout as `python -m benchmarks.<name>`."""
