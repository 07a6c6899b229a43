"""What became of a stream's lines, in words."""

from rbfedge.runtime.stream import Counts, Stream
from rbfedge.runtime.stream.output import RowOutput

__all__ = ["account", "faults"]


def account(counts: Counts, **more: int) -> str:
    """What became of the lines, and any of the faults, `more` among them, that occurred."""
    every = {
        "gaps": counts.gaps,
        "reboots": counts.reboots,
        "reconnects": counts.reconnects,
    } | more
    shown = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in every.items() if n)
    return (
        f"{counts.lines:,} lines ({counts.used:,} used, {counts.text:,} text, "
        f"{counts.damaged:,} damaged)" + (f"; {shown}" if shown else "")
    )


def faults(stream: Stream, output: RowOutput) -> dict[str, int]:
    """The counts of what went wrong after decoding."""
    return {
        "rollbacks": stream.predictor.rollbacks,
        "dropped_rows": output.dropped,
        "unsent_forecasts": stream.unsent,
    }
