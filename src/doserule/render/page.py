"""HTML from the templates. Every value is escaped, and its invisible characters are spelt out."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from doserule.core.errors import printable


def render_page(template_name: str, **context: object) -> str:
    return _environment().get_template(template_name).render(context)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("doserule.render"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _visible(value: object) -> object:
    """A direction override is valid HTML, and would make `20` read as `02`."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
