"""What tests in several folders share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "rbfedge.tools"]


def rbfedge(*args, **options):
    """Run the command as a user would, and return the finished process."""
    options = {"capture_output": True, "text": True, "timeout": 300} | options
    return subprocess.run([*COMMAND, *map(str, args)], check=False, **options)


def public(path):
    """A public record under `../shared/` (or `RBFEDGE_RECORDS`). Skips the test without it."""
    found = Path(os.environ.get("RBFEDGE_RECORDS", ROOT.parent / "shared")) / path
    if not found.exists():
        pytest.skip(f"the public record {path} is not at hand")
    return found


def require(*programs):
    """A missing toolchain fails the test in CI and skips it elsewhere."""
    missing = [program for program in programs if shutil.which(program) is None]
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {missing}")
