"""The main chart of a description, at its true size, with its fonts embedded."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredText

from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.export.printing.labels import (
    as_math,
    families_for,
    literal,
    refusing_boxes,
    set_fonts,
    typed,
)
from fitcore.export.printing.legend import add_legend
from fitcore.export.printing.traces import Pen, draw_note, draw_shape, draw_traces, values_on
from fitcore.figures.base import Trace, placed
from fitcore.results.description import Description
from fitcore.results.style import MAX_PIXELS, Style
from fitcore.results.text import printable
from fitcore.tables.selection.typed import read_number

_MM = 1 / 25.4
_CORNERS = {
    "upper right": (1, 1),
    "upper left": (0, 1),
    "lower right": (1, 0),
    "lower left": (0, 0),
}
# What stands at the end of an axis of dates, for ticks of years, months, days and so on.
_OFFSETS = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
# Matplotlib's settings are global, and every user has a thread.
_LOCK = threading.Lock()


def printed(described: Description, suffix: str) -> bytes:
    style = described.style
    if not described.charts:
        raise InputError("This result has no chart to save.")
    if suffix == ".png" and style.width * style.height * (_MM * style.dpi) ** 2 > MAX_PIXELS:
        raise InputError(f"That is over {MAX_PIXELS:,} pixels. Lower the dpi, or save a PDF.")
    source, file = described.charts[0].draw(), io.BytesIO()
    traces = [trace.to_plotly_json() for trace in source.data]
    with _LOCK, mpl.rc_context(_settings(style)), refusing_boxes(), warnings.catch_warnings():
        # A figure too small for its text is still drawn, and the preview shows it.
        warnings.filterwarnings("ignore", "constrained_layout|Attempt to set non-positive")
        figure = _figure(traces, source.layout.to_plotly_json(), described, style)
        words = (label for axes in figure.axes for label in (axes.get_xlabel(), axes.get_ylabel()))
        about = {
            "Title": printable(style.title),
            "Description": printable("; ".join(filter(None, words))),
        }
        # With no date in it, the same figure is always the same bytes.
        metadata = {".pdf": {"CreationDate": None}, ".svg": {"Date": None, **about}}.get(suffix)
        figure.savefig(file, format=suffix[1:], dpi=style.dpi, metadata=metadata)
    return file.getvalue()


def _settings(style: Style) -> Any:
    thin = 0.6 * style.points / 8
    return {
        "font.size": style.points,
        "font.family": families_for(""),
        "axes.titlesize": "medium",
        "axes.linewidth": thin,
        "axes.formatter.use_mathtext": True,
        "axes.formatter.limits": (-4, 5),
        "axes.formatter.min_exponent": 3,
        "legend.frameon": False,
        "legend.fontsize": "small",
        "mathtext.default": "regular",
        "pdf.fonttype": 42,
        "svg.hashsalt": "fitcore",
        "text.usetex": False,
        "savefig.bbox": None,
        "xtick.top": True,
        "ytick.right": True,
    } | {
        f"{side}tick.{name}": value
        for side in "xy"
        for name, value in {
            "direction": "in",
            "major.width": thin,
            "minor.width": 0.7 * thin,
            "major.size": 5 * thin,
            "minor.size": 2.5 * thin,
        }.items()
    }


def _figure(traces: list[Trace], layout: Any, described: Description, style: Style) -> Figure:
    figure = Figure(figsize=(style.width * _MM, style.height * _MM), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.02, w_pad=0.02, hspace=0.02)
    panels, pen = _panels(figure, traces, layout, style), Pen(style)
    main = next(iter(panels.values()))
    for (x, y), axes in panels.items():
        across, up = layout.get(f"xaxis{x[1:]}", {}), layout.get(f"yaxis{y[1:]}", {})
        own = [t for t in traces if (t.get("xaxis", "x"), t.get("yaxis", "y")) == (x, y)]
        draw_traces(axes, own, across, up, pen)
        for shape in _on(layout.get("shapes", ()), y):
            draw_shape(axes, shape, across, up, pen)
        for note in _on(layout.get("annotations", ()), y):
            draw_note(axes, note, across, up)
        _set_axis(axes, "x", across, style, described, x == "x" or "grid" in layout)
        _set_axis(axes, "y", up, style, described, y == "y" or "grid" in layout)
        if up.get("scaleanchor"):
            axes.set(
                aspect="equal", adjustable="datalim", autoscale_on=not (style.x_min or style.x_max)
            )
    if len(panels) > 1 and len({x for x, _ in panels}) == 1:
        for axes in list(panels.values())[:-1]:
            axes.tick_params(labelbottom=False, which="both")
            axes.xaxis.label.set_text("")
            axes.xaxis.offsetText.set_visible(False)
        figure.align_ylabels()
    if style.title:
        figure.suptitle(typed(style.title), size="medium")
    _add_inset(main, described, style)
    set_fonts(figure)
    if layout.get("showlegend", True):
        add_legend(main, style)
    return figure


def _on(items: Any, y: str) -> Iterator[Mapping[str, Any]]:
    """The shapes or notes of the panel with this y axis."""
    return (i for i in items if i.get("yref", "y").replace("paper", "y").split()[0] == y)


def _panels(
    figure: Figure, traces: list[Trace], layout: Any, style: Style
) -> dict[tuple[str, str], Axes]:
    """By the names of their axes, the main one first."""
    if any(trace["type"].endswith(("3d", "surface")) for trace in traces):
        raise InputError("A 3D view cannot be printed. Choose a flat one.")
    names = list(dict.fromkeys((t.get("xaxis", "x"), t.get("yaxis", "y")) for t in traces))
    names.sort(key=lambda name: int(name[1][1:] or 1))
    if grid := layout.get("grid"):
        shape = grid["rows"], grid["columns"]
        return {name: figure.add_subplot(*shape, at) for at, name in enumerate(names, 1)}
    axes = {name: layout.get(f"yaxis{name[1][1:]}", {}) for name in names}
    heights = {name: np.diff(axis.get("domain", (0, 1)))[0] for name, axis in axes.items()}
    if not style.residuals:
        heights = {
            name: height for name, height in heights.items() if height == max(heights.values())
        }
    # Only the lowest panel shows its ticks, so they must hold for all.
    common, ratios = len({x for x, _ in heights}) == 1, [*heights.values()]
    rows = figure.subplots(len(heights), sharex=common, squeeze=False, height_ratios=ratios)
    return dict(zip(heights, rows[:, 0], strict=True))


def _set_axis(
    axes: Axes, side: str, axis: Any, style: Style, described: Description, styled: bool
) -> None:
    own, kind = getattr(axes, f"{side}axis"), axis.get("type", "linear")
    title, label = literal(axis.get("title", {}).get("text", "")), getattr(style, f"{side}_label")
    own.set_label_text(typed(label) if label and styled and title else title)
    if kind == "log":
        axes.set(**{f"{side}scale": "log"})
    elif kind == "date":
        own.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        own.set_major_formatter(dates.ConciseDateFormatter(locator, offset_formats=_OFFSETS))
    elif kind == "linear":
        own.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    if percent := "%" in axis.get("tickformat", ""):
        own.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    if "tickvals" in axis and "ticktext" in axis:
        own.set_major_locator(ticker.FixedLocator(axis["tickvals"]))
        own.set_major_formatter(ticker.FixedFormatter(list(map(literal, axis["ticktext"]))))
        own.set_minor_locator(ticker.NullLocator())
    ends = [None, None]
    if "range" in axis and kind != "category":
        ends = list(
            10.0 ** np.array(axis["range"]) if kind == "log" else values_on(axis, axis["range"])
        )
    data = described.data
    meaning = (data.x_axis if side == "x" else data.y_axis) if data else Axis("", percent=percent)
    for at, end in enumerate(("min", "max") if styled else ()):
        typed_end = getattr(style, f"{side}_{end}")
        if (value := read_number(typed_end, f"The limit of {side}", meaning)) is not None:
            if kind == "log" and value <= 0:
                raise InputError(f"{side}_{end} is {typed_end}. On a log axis, give one above 0.")
            ends[at] = values_on(axis, placed(meaning, [value]))[0]
    if ends[0] is not None and ends[0] == ends[1]:
        raise InputError(f"Both limits of {side} are the same. Give two different ones.")
    axes.set(**{f"{side}lim": ends})


def _add_inset(axes: Axes, described: Description, style: Style) -> None:
    lines = []
    if style.inset in ("equation", "both") and described.equation:
        rows = re.sub(r"\\(begin|end)\{aligned\}|\\quad|&", "", described.equation()).split("\\\\")
        lines += [as_math(row.strip()) for row in rows]
    if style.inset in ("parameters", "both"):
        lines += [f"{line.label} = {line.text}".replace("$", r"\$") for line in described.headlines]
    if lines:
        corner = min(
            (name for name in _CORNERS if name != style.legend),
            key=lambda name: _crowding(axes, name),
        )
        axes.add_artist(
            AnchoredText("\n".join(lines), corner, prop={"size": "small"}, frameon=False)
        )


def _crowding(axes: Axes, corner: str) -> int:
    """How many drawn points lie in that corner."""
    shares = (line.get_transform() - axes.transAxes for line in axes.lines)
    places = [
        share.transform(line.get_xydata()) for share, line in zip(shares, axes.lines, strict=True)
    ]
    return sum(int((np.abs(place - _CORNERS[corner]) < 0.5).all(axis=1).sum()) for place in places)
