"""What every file format is read into: columns that have no role yet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from rbfedge.runtime.names import folded, split_unit

__all__ = ["Cells", "Column", "Table"]

Cells = NDArray[Any]
"""A column as stored: numbers, datetime64, or objects with text among them."""


@dataclass(frozen=True, eq=False)
class Column:
    """One column. `position` counts from 1, and `name` is empty if the file gives none."""

    position: int
    title: str
    name: str
    unit: str
    cells: Cells

    @property
    def label(self) -> str:
        """What the column is called in messages."""
        return self.name or f"column{self.position}"


@dataclass(frozen=True)
class Table:
    """Columns of one length. A row with every cell missing marks a possible break.

    `period` is the sample time that the file states, and `decimal` the decimal mark that it is
    known to use.
    """

    columns: tuple[Column, ...]
    period: float | None = None
    decimal: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, titles: Sequence[str], cells: Sequence[Cells], units: Sequence[str] = (), **rest: Any
    ) -> Self:
        """A table whose titles may hold units, as in "Level [cm]"."""
        titles = [" ".join(title.split()) for title in titles]
        titles += [""] * (len(cells) - len(titles))
        parts = [_name_and_unit(title) for title in titles]
        uses = Counter(folded(name) for name, _ in parts)
        columns = []
        for i, values in enumerate(cells):
            # In "Temp (inlet)" beside "Temp (outlet)", the brackets are part of the name.
            name, unit = parts[i] if uses[folded(parts[i][0])] == 1 else (titles[i], "")
            unit = unit or (units[i].strip(" []()-") if i < len(units) else "")
            columns.append(Column(i + 1, titles[i], name, unit, values))
        return cls(tuple(columns), **rest)

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0


def _name_and_unit(title: str) -> tuple[str, str]:
    if re.fullmatch(r"Unnamed: \d+|index|__index_level_0__", title):
        return "", ""
    name, unit = split_unit(title)
    return name, "" if unit in ("t", "k", "n", "-") else unit  # as in y(t)
