"""Cells to numbers, however people and spreadsheets write them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats

from .table import Cells, Column

__all__ = ["Numbers", "decimal_mark", "is_missing", "is_number", "refuse_ambiguous", "to_numbers"]

MOST_UNREADABLE = 0.2  # of the filled cells; with more, a column holds text
PART = 4096  # cells that are converted at once

_SWITCHES = {"true": 1.0, "on": 1.0, "yes": 1.0, "high": 1.0}
_SWITCHES |= {"false": 0.0, "off": 0.0, "no": 0.0, "low": 0.0}
_MISSING = re.compile(
    r"[-+]?(nan(\(\w*\))?|inf(inity)?|ovf|∞|1\.#\w+)|n/?a|<na>|nat|null|none|#[a-z/0]+[!?]?|[-?]*",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?) ?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d{3})*(?:[.,]\d+|\.)?|[.,]\d+)"
    r"(?P<exponent>[eEdD][-+]?\d+)?(?P<end>[-)]?) ?(?P<unit>(?:[%°]|[^\W\d_])[^\s,;:=|]{0,7})?"
)
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Numbers:
    """A column's values, the unit written in its cells, and the cells that held other text."""

    values: Floats
    unit: str = ""
    unreadable: tuple[str, ...] = ()

    @cached_property
    def missing(self) -> int:
        """The number of cells without a value."""
        return int(np.count_nonzero(np.isnan(self.values)))

    @property
    def is_signal(self) -> bool:
        """Whether the column holds numbers rather than text or nothing."""
        count, bad = len(self.values) - self.missing, len(self.unreadable)
        return count > 0 and bad <= MOST_UNREADABLE * (count + bad)


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return _MISSING.fullmatch(_plain(cell)) is not None


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark, or a switch's state."""
    cell = _plain(cell)
    return _NUMBER.fullmatch(cell) is not None or cell.lower() in _SWITCHES


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells prove, if any does: "1,234" proves nothing."""
    votes: Counter[str] = Counter()
    for match in filter(None, (_NUMBER.fullmatch(_plain(cell)) for cell in cells)):
        marks = re.findall("[.,]", match["digits"])
        if marks and (match["exponent"] or not _EITHER_MARK.fullmatch(match["digits"])):
            grouping = marks.count(marks[-1]) > 1
            votes[_other(marks[-1]) if grouping else marks[-1]] += 1
    return votes.most_common(1)[0][0] if votes else None


def refuse_ambiguous(cells: Iterable[str], where: str) -> None:
    """Ask for the decimal mark if any of these cells, which did not show it, is a number."""
    if cell := next(filter(is_number, cells), None):
        raise RbfEdgeError(
            f"the mark in {cell!r} ({where}) may stand for decimals or for thousands; "
            "name the decimal mark with --decimal comma or --decimal point"
        )


def to_numbers(column: Column, decimal: str | None) -> Numbers:
    """Correctly rounded doubles, NaN where there is none. `decimal` is the file's mark."""
    cells = column.cells
    if cells.dtype.kind in "biuf":
        numbers = Numbers(cells.astype(np.float64, copy=False))
    elif cells.dtype.kind == "O":
        numbers = _from_objects(cells, column.label, decimal)
    else:
        numbers = Numbers(np.full(len(cells), np.nan))
    if (infinite := np.isinf(numbers.values)).any():
        return replace(numbers, values=np.where(infinite, np.nan, numbers.values))
    return numbers


def _from_objects(cells: Cells, label: str, decimal: str | None) -> Numbers:
    import pandas as pd

    mark = decimal_mark(_texts(cells[:: len(cells) // 200 | 1])) or decimal
    values = np.full(len(cells), np.nan) if mark == "," else _plain_values(cells)
    plain = ~np.isnan(values)
    codes, distinct = pd.factorize(cells[~plain])
    if not (mark := mark or decimal_mark(_texts(distinct))):
        refuse_ambiguous((text for text in _texts(distinct) if "," in text), f"column {label}")

    parsed = [_parse(cell, mark or ".") for cell in distinct]
    units = Counter(unit for value, unit in parsed if value is not None)
    units[""] += int(plain.sum())
    usual = units.most_common(1)[0][0]
    found = [value if unit in ("", usual) else None for value, unit in parsed]
    values[~plain] = np.array([*found, None], dtype=np.float64)[codes]  # -1 is an empty cell
    unreadable = np.array([*(value is None for value in found), False])[codes]
    return Numbers(values, usual, tuple(map(str, cells[~plain][unreadable])))


def _plain_values(cells: Cells) -> Floats:
    """The cells that need no parsing of ours, and NaN for the rest."""
    return np.concatenate([*map(_plain_part, np.array_split(cells, len(cells) // PART + 1))])


def _plain_part(cells: Cells) -> Floats:
    """Python rounds the numbers. If some cells hold none, pandas picks out those that do."""
    import pandas as pd

    with suppress(TypeError, ValueError):
        if "_" not in "".join(cells.tolist()):  # Python would take 1_0 for ten
            return cells.astype(np.float64)
    plain = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").notna().to_numpy()
    values = np.full(len(cells), np.nan)
    with suppress(ValueError):  # pandas takes a few forms that Python does not
        values[plain] = cells[plain].astype(np.float64)
    return values


def _texts(cells: Iterable[object]) -> list[str]:
    return [cell for cell in cells if isinstance(cell, str)]


def _parse(cell: object, mark: str) -> tuple[float | None, str]:
    """A cell's value (None if it is unreadable) and its unit."""
    if not isinstance(cell, str):
        return (float(cell) if hasattr(cell, "__float__") else None), ""
    if _other(mark) not in cell and "_" not in cell:
        try:
            return float(cell.replace(",", ".")), ""
        except ValueError:
            pass
    cell = _plain(cell)
    match = _NUMBER.fullmatch(cell)
    if match is None or (match["sign"] == "(") != (match["end"] == ")"):
        return (math.nan if is_missing(cell) else _SWITCHES.get(cell.lower())), ""
    whole, _, fraction = match["digits"].partition(mark)
    first, *groups = re.split("[., ']", whole)
    if not (fraction.isdigit() or not fraction) or any(len(group) != 3 for group in groups):
        return None, ""
    if groups and not re.fullmatch(r"[1-9]\d{0,2}", first):
        return None, ""
    value = float(f"{first}{''.join(groups)}.{fraction}e{(match['exponent'] or 'e0')[1:]}")
    return (-value if match["sign"] == "-" or match["end"] else value), match["unit"] or ""


def _plain(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
        cell = re.sub("[\u2212\u2013\u2014]", "-", cell).replace("\u2019", "'")
    return cell.strip().strip("\"'")


def _other(mark: str) -> str:
    return "," if mark == "." else "."
