"""Recognising the layout of a stream's lines from the first few of them."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rbfedge.cython_ext.lines import split

from ..names import folded, name_key

__all__ = ["LABELLED", "Layout", "discover", "header_of", "looks_whole"]

LABELLED = b""  # in place of a separator
SEPARATORS = (b",", b";", b"\t", b"|", b" ")  # of two that fit equally well, the earlier wins

_HEXADECIMAL = re.compile(rb"0x[0-9a-fA-F]")  # boot text, whose `len:4` is no signal
_DECIMAL_COMMA = re.compile(rb"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))")
_WHOLE_PART = re.compile(rb"([-+]?)(\d*)([.,]?)")
_COMMENT = b"#%/ "  # what may comment a header out

Values = tuple[float | None, ...]


class Layout(NamedTuple):
    """How samples are written. `rows` are those seen so far, the first at line `start`.

    `labels` come from the lines themselves or a header, and are empty for bare columns.
    A `spread` sample takes several lines. `grouping` is the mark that may separate thousands.
    """

    separator: bytes
    labels: tuple[bytes, ...]
    rows: Sequence[Values]
    start: int
    spread: bool = False
    grouping: bytes = b""

    @property
    def names(self) -> tuple[str, ...]:
        """The labels as text."""
        return tuple(map(_text, self.labels))

    def numeric(self) -> list[int]:
        """The columns that hold numbers, not text."""
        texts = [column.count(None) for column in zip(*self.rows, strict=True)]
        return [i for i, count in enumerate(texts) if 2 * count <= len(self.rows)]


def discover(lines: Sequence[bytes], wanted: Sequence[str], skip: int = 0) -> Layout | None:
    """The layout that most of `lines` have. One that names every `wanted` column comes first.

    The first `skip` lines may be cut, which bare numbers would not show.
    """
    if wanted and (headed := _headed(lines, wanted)):
        return headed
    found = [layout for layout in (_labelled(lines, wanted), _bare(lines, skip)) if layout]
    return max(found, key=lambda layout: len(layout.rows), default=None)


def header_of(line: bytes, wanted: Sequence[str]) -> tuple[bytes, ...]:
    """The cells of `line`, if it is a header that has every `wanted` name."""
    keys = set(map(name_key, wanted))
    if not all(key in folded(_text(line).replace('""', '"')) for key in keys):
        return ()
    for separator in SEPARATORS:
        cells = _header_cells(line, separator)
        if len(cells) >= len(keys) and keys <= {name_key(_text(cell)) for cell in cells}:
            return cells
    return ()


def looks_whole(lines: Sequence[bytes], layout: Layout) -> bool:
    """Whether the first of `lines`, which are all bare, shows no sign of having lost its start.

    Its first number must be one step before the next two, or be spelt as a later line's is: with
    that sign, and as many digits before the decimal mark.
    """
    firsts = [cells[0] for line in lines if (cells := split(line, layout.separator))]
    a, b, c, *_ = [value for _, value in firsts[:3]] + [None] * 3
    if a is not None and b is not None and c is not None and math.isclose(b - a, c - b):
        return True
    first, *later = (_spelling(cell) for cell, _ in firsts)
    return first in later


def _spelling(number: bytes) -> tuple[bytes, int, bytes]:
    sign, digits, mark = _WHOLE_PART.findall(number)[0]
    return sign, len(digits), mark


def _headed(lines: Sequence[bytes], wanted: Sequence[str]) -> Layout | None:
    keys = set(map(name_key, wanted))
    for at, line in enumerate(lines):
        if not (header := header_of(line, wanted)):
            continue
        needed = [i for i, cell in enumerate(header) if name_key(_text(cell)) in keys]
        options = []
        for separator in SEPARATORS:
            rows = {
                i: row
                for i in range(at + 1, len(lines))
                if (row := _row(lines[i], separator, len(header)))
                and all(row[k] is not None for k in needed)
            }
            options.append((separator, rows))
        separator, rows = max(options, key=lambda option: len(option[1]))
        if rows:
            return _of_cells(lines, separator, header, rows)
    return None


def _bare(lines: Sequence[bytes], skip: int) -> Layout | None:
    """Columns of numbers, under the nearest line above them that can be their header."""
    shapes = Counter(filter(None, map(_shape, lines[skip:])))
    if not shapes:
        return None
    separator, cells = shape = max(shapes, key=lambda shape: (shapes[shape], shape[1]))
    alike = [i for i in range(skip, len(lines)) if _shape(lines[i]) == shape]
    count = max(len(_filled(split(lines[i], separator))) for i in alike)
    # Any sentence splits at its spaces, so then only the line just above can be the header.
    reach = 1 if separator == b" " or cells == 1 else alike[0]
    above = (_header_cells(line, separator) for line in lines[: alike[0]][::-1][:reach])
    header = next((h for h in above if count <= len(h) <= cells and all(map(_is_name, h[-2:]))), ())
    count = len(header) or count
    rows = {i: _row(lines[i], separator, count) for i in alike}
    return _of_cells(lines, separator, header, rows)


def _of_cells(
    lines: Sequence[bytes], separator: bytes, header: tuple[bytes, ...], rows: dict[int, Values]
) -> Layout:
    cells = (cell for i in rows for cell, _ in split(lines[i], separator))
    grouping = b"" if separator == b";" else b","
    if any(map(_DECIMAL_COMMA.fullmatch, cells)):
        grouping = b"."
    return Layout(separator, header, list(rows.values()), min(rows), grouping=grouping)


def _labelled(lines: Sequence[bytes], wanted: Sequence[str]) -> Layout | None:
    """The labels that come round regularly, in their order."""
    keys = frozenset(map(name_key, wanted))
    pairs = [_pairs(line, keys) for line in lines]
    counts = Counter(label for line in pairs for label in line)
    if not counts:
        return None
    most = max(counts.values())
    regular = {
        k for k, count in counts.items() if count >= 0.6 * most or name_key(_text(k)) in keys
    }
    holders = [i for i, line in enumerate(pairs) if not regular.isdisjoint(line)]
    rounds: list[dict[bytes, float]] = []
    opener = next(label for label in pairs[holders[0]] if label in regular)
    for label, value in itertools.chain.from_iterable(pairs[i].items() for i in holders):
        if label == opener:
            rounds.append({})
        if label in regular:
            rounds[-1][label] = value
    whole = [pairs[i] for i in holders if regular <= pairs[i].keys()]
    spread = not whole or lines[holders[0]].startswith(b">")
    if spread:
        whole = [values for values in rounds if len(values) == len(regular)]
    if not whole:
        return None
    labels = tuple(label for label in whole[0] if label in regular)
    rows = [tuple(values[label] for label in labels) for values in whole]
    return Layout(LABELLED, labels, rows, holders[0], spread)


@lru_cache(maxsize=1024)
def _pairs(line: bytes, keys: frozenset[str]) -> dict[bytes, float]:
    if _HEXADECIMAL.search(line):
        return {}
    return {
        label: value
        for label, value in split(line, LABELLED)
        if value is not None and (_is_name(label) or name_key(_text(label)) in keys)
    }


@lru_cache(maxsize=1024)
def _shape(line: bytes) -> tuple[bytes, int] | None:
    """The separator and the number of cells, if `line` is mostly numbers."""
    best, shape = 0, None
    for separator in SEPARATORS:
        cells = split(line, separator)
        numbers = sum(value is not None for cell, value in cells if cell)
        texts = sum(value is None for _, value in cells)
        if (score := numbers - texts * (3 if separator == b" " else 1)) > best:
            best, shape = score, (separator, len(cells))
    return shape


def _row(line: bytes, separator: bytes, count: int) -> Values:
    cells = split(line, separator)
    fits = 0 < len(_filled(cells)) <= count <= len(cells)
    return tuple(value for _, value in cells[:count]) if fits else ()


def _header_cells(line: bytes, separator: bytes) -> tuple[bytes, ...]:
    cells = _filled(split(line.lstrip(_COMMENT), separator))
    return tuple(cell.replace(b'""', b'"') for cell, _ in cells)


def _filled(cells: list[tuple[bytes, float | None]]) -> list[tuple[bytes, float | None]]:
    """Without the empty cells at the end."""
    return cells[: max((i + 1 for i, (cell, _) in enumerate(cells) if cell), default=0)]


def _is_name(label: bytes) -> bool:
    text = _text(label)
    return text.isprintable() and text[:1].isidentifier() and text.casefold() != "nan"


def _text(label: bytes) -> str:
    return label.decode(errors="replace")
