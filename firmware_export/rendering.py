"""Filling in the templates of generated files."""

from pathlib import Path

import jinja2

__all__ = ["TEMPLATES", "render"]

TEMPLATES = Path(__file__).parent / "templates"

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: object) -> str:
    """The text of a template, given by its path in the templates folder."""
    return _ENVIRONMENT.get_template(template).render(values)
