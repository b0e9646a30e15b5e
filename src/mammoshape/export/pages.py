"""Self-contained HTML pages. Everything that is filled in is escaped."""

import base64
import functools
import math
from importlib.metadata import version
from typing import Any

import jinja2

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.export.style import CLASS_COLOURS, chance, counted, rounded


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("mammoshape.export"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_ENVIRONMENT.filters |= {
    **{kind: functools.partial(_data_url, kind) for kind in ("png", "jpeg")},
    "svg": functools.partial(_data_url, "svg+xml"),
    "chance": chance,
    "counted": counted,
    "rounded": lambda value: (
        "n/a" if isinstance(value, float) and math.isnan(value) else rounded(value)
    ),
}


def page(template: str, **content: Any) -> bytes:
    shared = {
        "colours": CLASS_COLOURS,
        "research_only": RESEARCH_ONLY,
        "version": version("napari-mammoshape"),
    }
    return _ENVIRONMENT.get_template(template).render(shared | content).encode()
