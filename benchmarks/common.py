"""What the benchmarks share: where records and results live, and how a pair is timed."""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORDS = Path(os.environ.get("RBFEDGE_RECORDS", ROOT.parent / "shared"))
OUTPUT = ROOT / "benchmarks" / "output"


def record_path(name):
    """A public record, such as "gas_furnace/all.csv"."""
    path = RECORDS / "data" / name
    if not path.exists():
        sys.exit(f"{path} is missing; set RBFEDGE_RECORDS to the folder that holds data/")
    return path


def best_times(*functions, rounds=7):
    """The least seconds that each function takes. They take turns, so load hits all alike."""
    best = [float("inf")] * len(functions)
    for _ in range(rounds):
        for i, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def show(header, rows):
    """Print a Markdown table, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()
