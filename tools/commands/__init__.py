"""One module per command, imported only when that command runs.

A module's docstring is its help. It has `EXAMPLES`, `configure(parser)` to declare its options,
and `run(args)`, which returns an exit code or None.
"""
