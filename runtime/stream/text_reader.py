"""Samples from lines of text: learn the layout, then let the scanner run."""

import math
from collections.abc import Callable

from rbfedge.cython_ext.clock import GAP, REBOOT
from rbfedge.cython_ext.lines import MAX_LINE, LineScanner

from ..errors import RbfEdgeError
from .columns import Choice, Request, choose, guesses
from .layout import LABELLED, Layout, discover, header_of, looks_whole
from .prose import Prose, is_readable, tells_of_boot, tells_of_failure

__all__ = ["TextReader"]

FIRST_LOOK = 128  # lines; then the reader looks again each time that their number doubles
WINDOW = 512  # lines that are kept while the layout is unknown
SURE = 3  # samples that settle a layout which no name confirms
VOUCHING = 8  # samples that may show a port's first line to be whole
HOPELESS = 20  # samples without the wanted columns, after which a live source is given up
_BOM = b"\xef\xbb\xbf"


class TextReader:
    """Feeds bytes to `scanner`, and deals with every line that the scanner hands back.

    A `live` source may have been joined in the middle of a line. `mid_sample` says that it was
    already talking then, so its first line is taken to be cut, and the first label to come need
    not be the first of its sample.
    """

    def __init__(self, request: Request, live: bool, notify: Callable[[str], None]) -> None:
        self.scanner = LineScanner(self._other)
        self.choice: Choice | None = None
        self.mid_sample = False
        self.text = self.damaged = 0
        self.promising = False  # the lines so far look like samples, but are too few to be sure
        self.objection: RbfEdgeError | None = None
        self.last_refused = b""
        self._request, self._live, self._notify = request, live, notify
        self._layout: Layout | None = None
        self._prose: Prose | None = None
        self._header = () if request.columns else request.wanted  # the names that mark one
        self._window: list[bytes] = []
        self._fields: tuple[int, ...] = ()
        self._skip = 0
        self._other_line = self._collect  # what the next line that is no sample goes to

    def feed(self, data: bytes) -> None:
        """Read more bytes."""
        self.scanner.feed(data)
        while self._window and self._settle():
            pass  # the lines that were held back may have had another header among them

    def interrupt(self) -> None:
        """The link broke, so the lines on both sides of the break may be cut."""
        self.damaged += bool(self.scanner.cut())
        self.scanner.mark(GAP)
        if self._layout is None or self._layout.separator != LABELLED:
            self.scanner.configure(b",", (), ())
            self._other_line = self._after_break

    def finish(self, whole: bool) -> None:
        """No more bytes will come. Only in a `whole` file can a line without an end be trusted."""
        if line := self.scanner.cut():
            if not whole:
                self.damaged += 1
            elif not self.scanner.offer(line):
                self._other(line)
        while self._window and self._settle(final=True):
            pass
        self._discard(len(self._window))
        self.scanner.mark(0)

    def _other(self, line: bytes) -> None:
        self._other_line(line)

    def _collect(self, line: bytes) -> None:
        if self.scanner.lines == 1:
            line, self._skip = line.removeprefix(_BOM), int(self._live)
        self._window.append(line)
        self.last_refused = line
        size = len(self._window)
        if size >= FIRST_LOOK and size & (size - 1) == 0:
            self._settle()
        if len(self._window) >= WINDOW:
            self._discard(WINDOW // 2)

    def _after_break(self, line: bytes) -> None:
        if self._layout:
            self._configure()
            self._judge(line)
        else:  # a line that can be no sample keeps the break in its place
            self._other_line = self._collect
            self._collect(line if header_of(line, self._header) else b"\0" + line)

    def _judge(self, line: bytes) -> None:
        assert self._prose is not None
        assert self._layout is not None
        header = self._header and header_of(line, self._header)
        if header and header != self._layout.labels:  # the board began again, with other columns
            self.scanner.configure(b",", (), ())
            self.scanner.mark(REBOOT)
            self._layout, self._other_line = None, self._collect
            self._window.append(line)
        elif header or (len(line) <= MAX_LINE and tells_of_boot(line)):
            self.text += 1
            self.scanner.mark(REBOOT)
        elif len(line) <= MAX_LINE and self._prose.is_message(line):
            self.text += 1
            if tells_of_failure(line):
                self.scanner.mark(GAP)
        elif not self._live and (number := self._prose.styled_number(line)):
            raise RbfEdgeError(
                f"cannot be sure of the number {number}; save the file with plain numbers, "
                "such as -1234.5"
            )
        else:
            self.damaged += 1
            self.last_refused = line
            self.scanner.mark(GAP)

    def _discard(self, count: int) -> None:
        """Count off lines that came before the layout did."""
        damaged = sum(
            not is_readable(line) or line[:1] in b"+-.,0123456789" for line in self._window[:count]
        )
        self.damaged += damaged
        self.text += count - damaged
        del self._window[:count]
        self._skip = 0

    def _settle(self, final: bool = False) -> bool:
        """Adopt a layout if the lines in the window show one, read them by it, and say so."""
        request = self._request
        layout = discover(self._window, self._header, self._skip)
        self.promising, self.objection = False, None
        if layout is None:
            return False
        if whole := self._with_first_line(layout):
            if looks_whole(self._window, whole):
                layout = whole
            elif len(layout.rows) < VOUCHING and not final:
                self.promising = True
                return False
        unreadable = sum(not is_readable(line) for line in self._window[layout.start :])
        if unreadable > len(layout.rows):
            return False  # noise makes a number now and then
        evidence = math.inf if final else len(layout.rows)
        if self.choice and not request.wanted:  # after a new header, keep the same columns
            request = request._replace(wanted=self.choice.names[self.choice.timed :])
        try:
            choice = choose(layout, request)
        except RbfEdgeError as error:
            if evidence >= HOPELESS:
                raise
            self.objection = error
            return False
        if evidence < SURE and not self._is_evident(layout, choice):
            self.promising = not unreadable
            return False
        self._adopt(layout, choice)
        return True

    def _with_first_line(self, layout: Layout) -> Layout | None:
        """`layout` with the first line as a sample too, if only a fear of a cut kept that out."""
        if layout.labels or not self._skip or self.mid_sample:
            return None
        whole = discover(self._window, self._header)
        alike = whole and whole.start == 0 and len(whole.rows) == len(layout.rows) + 1
        return whole if alike else None

    def _is_evident(self, layout: Layout, choice: Choice) -> bool:
        """Whether one sample is enough: it holds what the model reads, and no more is to come."""
        if not self._request.wanted:
            return False
        if layout.separator != LABELLED:
            return choice.named or len(choice.fields) > 1
        # A number or a strange label at the very start may be what is left of the time.
        starts = (b"{", *(layout.labels[i] for i in choice.fields))
        cut = layout.start < self._skip and not self._window[0].startswith(starts)
        return not (layout.spread or self.mid_sample or cut)

    def _adopt(self, layout: Layout, choice: Choice) -> None:
        if self.choice and choice.timed != self.choice.timed:
            raise RbfEdgeError("the time column came or went with a new header; start again")
        for guess in guesses(layout, choice, self._request, self.mid_sample):
            self._notify(guess)
        if layout.separator == LABELLED:
            self._header = ()
        elif choice.named and layout.labels:
            self._header = tuple(layout.names[i] for i in choice.fields[choice.timed :])
        self._layout, self._fields, self.choice = layout, choice.fields, self.choice or choice
        self._prose = Prose(layout, choice.fields)
        self._configure()
        self._discard(layout.start)
        lines, self._window = self._window, []
        for line in lines:
            if not self.scanner.offer(line):
                self._other(line)

    def _configure(self) -> None:
        layout, fields = self._layout, self._fields
        assert layout is not None
        self._other_line = self._judge
        if layout.separator != LABELLED:
            places = [fields.index(i) if i in fields else -1 for i in range(len(layout.rows[0]))]
            self.scanner.configure(layout.separator, (), places, grouping=layout.grouping)
            return
        order = sorted(fields)
        if layout.spread and self.mid_sample:  # a sample is taken to open with its time or input
            opener = order.index(fields[0])
            order = order[opener:] + order[:opener]
        labels, places = [layout.labels[i] for i in order], [fields.index(i) for i in order]
        self.scanner.configure(LABELLED, labels, places, layout.spread)
