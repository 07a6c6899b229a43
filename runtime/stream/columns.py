"""Choosing, among a stream's columns, the time and the model's signals."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import RbfEdgeError
from ..names import is_time, name_key
from .layout import Layout

__all__ = ["Choice", "Request", "choose", "guesses"]

_GENERIC = re.compile(r"[uy]\d*")
_COUNTING_ROWS = 3  # that must climb evenly before a bare column is taken for the time


class Request(NamedTuple):
    """The columns that a reader wants, in its order; none means every column of numbers.

    `columns` names the source's own columns from left to right, in place of any names it gives.
    `time` names the time column: None looks for one, and "" means that there is none.
    """

    wanted: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    time: str | None = None


class Choice(NamedTuple):
    """The `fields` to read and their `names`. If `timed`, the first of them is the time.

    `named` is False when the source's own names, if any, played no part.
    """

    fields: tuple[int, ...]
    names: tuple[str, ...]
    timed: bool
    named: bool


def choose(layout: Layout, request: Request) -> Choice:
    """Find the columns by name or, where names say nothing, by position."""
    count = len(layout.rows[0])
    if request.columns and len(request.columns) != count:
        raise RbfEdgeError(
            f"the source has {count} columns but --columns names {len(request.columns)}"
        )
    names = request.columns or layout.names
    numbered = tuple(f"column{i + 1}" for i in range(count))
    if not names and request.wanted and set(request.wanted) <= set(numbered):
        names = numbered  # as training names the columns of a file that has no header
    matches = [_find(name, names) for name in request.wanted]
    found = [i for i in matches if i is not None]
    time = _time_column(layout, names, request.time, found)
    others = [i for i in layout.numeric() if i not in time]
    named = bool(names)
    if not request.wanted:
        found = others
    elif len(found) < len(matches):
        if not names and len(others) == len(matches) + 1 and request.time is None:
            time = others[:1] if _counts_up([row[others[0]] for row in layout.rows]) else []
            others = others[len(time) :]
        _check_positions(layout, request, names, others, matches)
        found, names, named = others, (), False
    labels = names or tuple("time" if i in time else name for i, name in enumerate(numbered))
    chosen = (*(labels[i] for i in time), *(request.wanted or (labels[i] for i in found)))
    return Choice((*time, *found), chosen, bool(time), named)


def guesses(layout: Layout, choice: Choice, request: Request, mid_sample: bool) -> Iterator[str]:
    """What had to be assumed about the columns, for the user to check."""
    if not choice.named and request.wanted:
        yield f"no column has the model's names: reading {', '.join(choice.names)} in that order"
    if not choice.timed and request.time is None:
        for name in filter(is_time, set(layout.names[:1]) - set(choice.names)):
            yield f"cannot read {name} as a time, so gaps in it will go unseen"
    if layout.spread and (mid_sample or min(choice.fields) != choice.fields[0]):
        opener = layout.names[choice.fields[0] if mid_sample else min(choice.fields)]
        yield f"a sample takes several lines, and {opener} is taken to be its first"


def _find(name: str, names: Sequence[str]) -> int | None:
    """The column of exactly this name, or else the one that differs only in case or unit."""
    exact = [i for i, other in enumerate(names) if other == name]
    close = exact or [i for i, other in enumerate(names) if name_key(other) == name_key(name)]
    if len(close) > 1:
        raise RbfEdgeError(f"{len(close)} columns are named {name}; name them anew with --columns")
    return close[0] if close else None


def _time_column(
    layout: Layout, names: Sequence[str], asked: str | None, taken: Sequence[int]
) -> list[int]:
    if asked is None:
        return [
            i
            for i in layout.numeric()
            # Further right, t is as likely a temperature.
            if names and i not in taken and is_time(names[i]) and (names[i] != "t" or i == 0)
        ][:1]
    if not asked:
        return []
    if (column := _find(asked, names)) is None or column in taken:
        raise RbfEdgeError(f"no spare column is named {asked}; the source has {_listed(names)}")
    return [column]


def _counts_up(times: Sequence[float | None]) -> bool:
    steps = sorted(b - a for a, b in itertools.pairwise(t for t in times if t is not None))
    if len(steps) < _COUNTING_ROWS - 1:
        return False
    typical = steps[len(steps) // 2]
    return typical > 0 and sum(abs(step / typical - 1) < 0.3 for step in steps) > 0.7 * len(steps)


def _check_positions(
    layout: Layout,
    request: Request,
    names: Sequence[str],
    columns: Sequence[int],
    matches: Sequence[int | None],
) -> None:
    """Refuse to go by position where the count is wrong, or names suggest another plant."""
    wanted = request.wanted
    if names:
        # One word above one column, or two above two, may be a greeting and no header.
        greeting = layout.separator == b" " or (len(names) == 1 and bool(layout.separator))
        generic = any(
            all(_GENERIC.fullmatch(name_key(name)) for name in side)
            for side in (wanted, [names[i] for i in columns])
        )
        unrelated = all(match is None for match in matches) and not request.columns
        if not (unrelated and (generic or greeting) and len(columns) == len(wanted)):
            missing = [name for name, at in zip(wanted, matches, strict=True) if at is None]
            raise RbfEdgeError(
                f"the model needs {_listed(missing)} but the source has {_listed(names)}; "
                "name its columns, from left to right, with --columns"
            )
    elif len(columns) != len(wanted):
        raise RbfEdgeError(
            f"the source has {len(columns)} unnamed columns of numbers and the model needs "
            f"{len(wanted)} ({_listed(wanted)}); name them, from left to right, with --columns"
        )


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(name[:40] for name in names[:12])
    return shown + (", ..." if len(names) > 12 else "") or "no names"
