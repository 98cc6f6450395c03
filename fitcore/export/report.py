"""The report: one HTML file that needs no network and prints well."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from fitcore.analysis.influence import influence
from fitcore.errors import InputError
from fitcore.export.description import Description, Grid
from fitcore.export.fits import left_out_grid
from fitcore.export.pictures import PICTURE_FORMATS, on_paper, paper_figure
from fitcore.export.project import Replay
from fitcore.export.summary import html_facts, html_grid, html_notices
from fitcore.figures import CHART_CONFIG, Figure
from fitcore.figures.diagnostics import influence_figure, quantile_figure
from fitcore.results.fit import Fit

MAX_REPORT_ROWS = 5000
MAX_LEFT_OUT_ROWS = 100


def html_report(result: Any, described: Description, **figure_options: Any) -> str:
    body = [*_section(result, described, "h1", figure_options)]
    if isinstance(result, Replay):
        for part in described.parts:
            body += _section(result.results.get(part.title), part, "h2", {})
    page = Template(files("fitcore.export").joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(described.title),
        body="\n".join(body),
        today=date.today().isoformat(),
        plotly=get_plotlyjs(),
        config=json.dumps(CHART_CONFIG),
        scales=json.dumps(PICTURE_FORMATS),
    )


def _section(
    result: Any, described: Description, tag: str, options: dict[str, Any]
) -> Iterator[str]:
    yield f"<section><{tag}>{escape(described.title)}</{tag}>"
    yield html_facts(described.facts)
    yield html_notices([notice for notice in described.notices if notice.level == "warning"])
    if result is not None:
        # Not every result can be drawn, and the numbers stand without a chart.
        with suppress(InputError):
            yield _chart(paper_figure(result, **options))
    yield f'<div class="grids">{"".join(_table(grid) for grid in described.grids)}</div>'
    if isinstance(result, Fit) and result.dof and not result.failed and tag == "h1":
        found = influence(result)
        charts = (
            _chart(on_paper(draw(result, found))) for draw in (quantile_figure, influence_figure)
        )
        yield '<div class="whole"><h3>Diagnostics</h3>'
        yield f'<div class="pair">{"".join(charts)}</div></div>'
    if left_out := left_out_grid(result):
        yield _table(left_out, MAX_LEFT_OUT_ROWS)
    if notes := [notice for notice in described.notices if notice.level != "warning"]:
        yield f'<div class="notes">{html_notices(notes)}</div>'
    if described.method:
        yield f"<h3>Method</h3><p>{escape(described.method)}</p>"
    yield "</section>"


def _table(grid: Grid, most_rows: int = MAX_REPORT_ROWS) -> str:
    kind = "whole" if len(grid.rows) < 25 else "long"
    return f'<div class="{kind}"><h3>{escape(grid.title)}</h3>{html_grid(grid, most_rows)}</div>'


def _chart(figure: Figure) -> str:
    return f'<figure data-chart="{escape(figure.to_json(validate=False))}"></figure>'
