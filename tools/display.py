"""How commands show results: tables, JSON and a progress bar."""

import contextlib
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from rbfedge.runtime.text import printable

__all__ = ["as_flags", "print_facts", "print_json", "print_lines", "print_table", "progress_bar"]


def print_lines(*lines: str) -> None:
    """Print lines that may hold a user's text."""
    for line in lines:
        print(printable(line))


def print_facts(facts: Sequence[tuple[str, str]]) -> None:
    """Print labels and their texts in two columns."""
    width = max(len(label) for label, _ in facts)
    print_lines(*(f"{label:{width}}  {text}" for label, text in facts))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 4) -> None:
    """Print aligned columns after a blank line: text to the left, numbers to the right."""
    body = list(rows)
    cells = [[_cell(value, digits) for value in row] for row in (header, *body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [str.ljust if isinstance(v, str) else str.rjust for v in (body or [header])[0]]
    print()
    for row in cells:
        padded = (align(c, width) for align, c, width in zip(aligners, row, widths, strict=True))
        print("  ".join(padded).rstrip())


def _cell(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.{digits}g}"
    return printable(str(value))


def print_json(data: Any) -> None:
    """Print standard JSON, in which a number that is not finite becomes null."""
    print(json.dumps(_finite(data), indent=2, default=str))


def _finite(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {str(key): _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(item) for item in data]
    if hasattr(data, "tolist"):
        return _finite(data.tolist())
    return None if isinstance(data, float) and not math.isfinite(data) else data


def as_flags(message: str) -> str:
    """A message of the library, with its keywords spelled as on the command line."""
    return re.sub(r"\b(input|output|noise|max)_(lags|degree|terms|units)\b", r"--\1-\2", message)


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None] | None]:
    """A function that moves a bar on the terminal, or None where there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("training", total=None)
        yield lambda done, total, text: bar.update(
            task, completed=done, total=total, description=printable(text)
        )
