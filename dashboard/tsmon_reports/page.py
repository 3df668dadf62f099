"""One self-contained HTML page, which works offline and can ask for nothing outside itself."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence
from html import escape
from numbers import Real
from os import PathLike

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from tsmon.io.writer import draft
from tsmon_reports.document import cell_text, written
from tsmon_reports.figures.style import PLOTLY_CONFIG

_NUMBER = ",.5g"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line); }
h1, h2, h3, p, td { overflow-wrap: break-word; }
pre, .scroll { overflow: auto; max-height: 36rem; margin: 1rem 0; }
pre { background: #8881; padding: .8rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--line); text-align: left; }
th { position: sticky; top: 0; background: Canvas; }
.chart { overflow: auto hidden; }
.number { text-align: right; white-space: nowrap; }
.facts { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem; }
.facts dd { margin: 0; font-size: 1.6rem; }
"""

# Charts are drawn as they come near the screen, so a page of hundreds opens at once.
_DRAW = """
const waiting = new Set(document.querySelectorAll(".chart"));
function draw(place) {
  if (!waiting.delete(place)) return;
  const figure = JSON.parse(place.nextElementSibling.textContent);
  figure.layout.font = {color: getComputedStyle(place).color, ...figure.layout.font};
  Plotly.newPlot(place, figure);
}
const watcher = new IntersectionObserver(
  entries => entries.forEach(entry => entry.isIntersecting && draw(entry.target)),
  {rootMargin: "2000px"});
waiting.forEach(place => watcher.observe(place));
addEventListener("beforeprint", () => waiting.forEach(draw));
"""


class Page:
    """Add parts in reading order, then `write`. All text is escaped here.

    Text inside a figure is the exception: pass it through `style.inert` when building the figure.
    `reword` changes each sentence, for a reader who knows the options by other names than flags.
    """

    def __init__(self, title: str, reword: Callable[[str], str] = str) -> None:
        self._title, self._reword = escape(title), reword
        self._parts = [f"<h1>{self._title}</h1>"]
        self._has_figures = False

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level:d}>{escape(text)}</h{level:d}>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(self._reword(text))}</p>")

    def code(self, text: str) -> None:
        """Text whose spaces and lines matter, such as settings or a tree."""
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def bullets(self, items: Iterable[str]) -> None:
        listed = "".join(f"<li>{escape(self._reword(item))}</li>" for item in items)
        self._parts.append(f"<ul>{listed}</ul>")

    def facts(self, facts: Iterable[tuple[str, object]]) -> None:
        """Headline figures side by side, each under its label."""
        cells = (
            f"<div><dt>{escape(label)}</dt><dd>{escape(written(value, _NUMBER))}</dd></div>"
            for label, value in facts
        )
        self._parts.append(f'<dl class="facts">{"".join(cells)}</dl>')

    def table(self, columns: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        """For a DataFrame, pass `frame.columns` and `frame.itertuples(index=False)`."""
        head = "".join(f"<th>{escape(str(column))}</th>" for column in columns)
        body = "\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        self._parts.append(f'<div class="scroll">{table}</div>')

    def figure(self, figure: go.Figure) -> None:
        self._has_figures = True
        # Plotly's encoder writes < and > as escapes, so no text can close the element.
        described = to_json_plotly(figure.to_dict() | {"config": PLOTLY_CONFIG})
        self._parts.append(
            f'<div class="chart" style="height:{figure.layout.height or 450}px"></div>'
            f'<script type="application/json">{described}</script>'
        )

    def html(self) -> str:
        scripts = [get_plotlyjs(), _DRAW] if self._has_figures else []
        allowed = " ".join(map(_fingerprint, scripts)) or "'none'"
        policy = (
            f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
            "img-src data: blob:; base-uri 'none'; form-action 'none'"
        )
        return "\n".join(
            [
                '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f'<link rel="icon" href="data:,"><title>{self._title}</title>',
                f"<style>{_STYLE}</style></head><body>",
                *self._parts,
                *(f"<script>{script}</script>" for script in scripts),
                "</body></html>\n",
            ]
        )

    def write(self, path: str | PathLike[str]) -> None:
        with draft(path) as file:
            file.write(self.html().encode(errors="replace"))


def _fingerprint(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _cell(value: object) -> str:
    kind = ' class="number"' if isinstance(value, Real) else ""
    return f"<td{kind}>{escape(cell_text(value, _NUMBER))}</td>"
