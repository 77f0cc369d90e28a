"""The parts of a self-contained HTML page. Every function escapes the text that it is given."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..wording import Facts, title, worded

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { line-height: 1.2 } h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dae1 }
.scroll { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .2rem .9rem; text-align: left; border-bottom: 1px solid #e7eaee }
img { width: 29rem; max-width: 100% }
pre { white-space: pre-wrap; background: #f3f5f7; padding: .8rem }
.warning { border-left: 4px solid #D55E00; padding-left: .8rem }
"""


def paragraph(text: str, warning: bool = False) -> str:
    attribute = " class=warning" if warning else ""
    return f"<p{attribute}>{escape(text)}</p>"


def code(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def _row(tag: str, values: Iterable[Any]) -> str:
    cells = "".join(f"<{tag}>{escape(worded(value))}</{tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def table(header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> str:
    body = "\n".join(_row("td", row) for row in rows)
    return f"<div class=scroll><table>{_row('th', header)}\n{body}</table></div>"


def pairs(facts: Facts) -> str:
    return table([], ((title(key), value) for key, value in facts.items()))


def records(rows: list[Facts]) -> str:
    if not rows:
        return ""
    header = map(title, rows[0])
    return table(header, (row.values() for row in rows))


def figure(description: str, draw: Callable[..., Any], *arguments: Any, **options: Any) -> str:
    """As an image, which can run no script. The browser draws its text, in any alphabet."""
    drawing = Figure(figsize=(5.4, 3.6), layout="constrained")
    buffer = io.BytesIO()
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "widemargin"}),
        warnings.catch_warnings(action="ignore"),
    ):
        draw(*arguments, **options, ax=drawing.add_subplot())
        drawing.savefig(buffer, format="svg", metadata={"Date": None})
    content = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{content}">'


def document(heading: str, lead: list[str], sections: dict[str, list[str]]) -> str:
    """`lead` and the sections hold parts from the functions above."""
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escape(heading)}</title><style>{STYLE}</style></head>",
        f"<body><h1>{escape(heading)}</h1>",
        *lead,
    ]
    for name, section in sections.items():
        parts += [f"<h2>{escape(name)}</h2>", *section]
    return "\n".join([*parts, "</body></html>\n"])
