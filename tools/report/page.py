"""The report as HTML."""

import base64
import io
import math
import re
import warnings
from pathlib import PurePath
from typing import TYPE_CHECKING

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from rbfedge.runtime import __version__
from rbfedge.runtime.summary import describe
from rbfedge.runtime.text import printable

from .drawing import MAX_POINTS, shortened
from .findings import POOR_FIT, findings
from .model_figures import MAX_CURVES

if TYPE_CHECKING:
    from .report import Report

__all__ = ["render"]

# Text stays text, so that the browser's fonts show any script; the salt makes pages repeatable.
SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "rbfedge", "path.simplify_threshold": 0.25}


def render(report: Report) -> str:
    """The whole page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rbfedge.tools.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "percent": _percent, "count": "{:,}".format}
    environment.filters |= {"text": printable, "name": shortened}
    with matplotlib.style.context(["default", SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        images = {name: _data_url(figure) for name, figure in report.figures().items()}
    return environment.get_template("report.html").render(
        report=report,
        model=report.model,
        evaluation=report.evaluation,
        sources=[PurePath(source).name for source in report.sources],
        images=images,
        findings=list(findings(report)),
        facts=describe(report.model),
        swept=MAX_CURVES // len(report.shown),
        poor_fit=POOR_FIT,
        max_points=MAX_POINTS,
        version=__version__,
    )


def _data_url(figure: Figure) -> str:
    """As an image, an SVG can run nothing and its ids cannot clash with another's."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    compact = re.sub(rb' d="[^"]*"', _rounded, svg.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(compact).decode()


def _rounded(path: re.Match[bytes]) -> bytes:
    """A path to a tenth of a point, which takes half the room."""
    return re.sub(rb"(\.\d)\d+", rb"\1", b" " + b" ".join(path[0].split()))


def _number(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return "n/a"
    if 10**digits <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".").replace("inf", "∞")


def _percent(share: float) -> str:
    if math.isnan(share):
        return "n/a"
    if share <= -1:
        return "< -999%" if share < -9.99 else f"{share:.0%}"
    return "< 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
