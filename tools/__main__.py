"""`python -m rbfedge.tools` is the `rbfedge` command."""

import sys

from .cli import main

sys.exit(main())
