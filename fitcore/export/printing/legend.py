"""Where a printed figure's legend stands: if that is left open, never over anything drawn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from fitcore.export.printing.labels import set_fonts
from fitcore.results.style import Style

_PLACES = (
    *("upper right", "upper left", "lower right", "lower left"),
    *("center right", "center left", "upper center", "lower center"),
)
_MOST_INSIDE, _MOST_COLUMNS = 6, 4


def add_legend(axes: Axes, style: Style) -> None:
    """Unasked, there is one only where more than the data, the curve and its band are drawn."""
    handles, labels = axes.get_legend_handles_labels()
    one_of_each = len(set(map(type, handles))) == len(handles)
    if style.legend == "none" or not labels or (style.legend == "auto" and one_of_each):
        return
    if style.legend not in ("auto", "above"):
        set_fonts(axes.legend(loc=style.legend))
    elif style.legend == "above" or len(labels) > _MOST_INSIDE or not _found_room(axes):
        _add_outside(axes, handles, labels, below=bool(style.title))


def _found_room(axes: Axes) -> bool:
    figure: Any = axes.figure
    figure.get_layout_engine().execute(figure)
    set_fonts(legend := axes.legend(loc=_PLACES[0]))
    legend.set_in_layout(False)
    for place in _PLACES:
        legend.set_loc(place)
        box = legend.get_window_extent()
        if axes.bbox.count_contains(box.corners()) == 4 and not any(_collisions(axes, box)):
            return True
    legend.remove()
    return False


def _collisions(axes: Axes, box: Bbox) -> Iterator[bool]:
    """With each line, set of points or of error bars, text and map. A band may lie under it."""
    for line in axes.lines:
        path = line.get_transform().transform_path(line.get_path())
        if line.get_linestyle() != "None":
            yield _crosses(path, box)
        radius = line.get_markersize() / 2 * axes.figure.dpi / 72
        yield bool(box.padded(radius).count_contains(path.vertices))
    for each in axes.collections:
        if isinstance(each, LineCollection):
            bars = Path.make_compound_path(*each.get_paths())
            yield _crosses(each.get_transform().transform_path(bars), box)
        elif isinstance(each, PathCollection):
            yield bool(box.count_contains(axes.transData.transform(each.get_offsets())))
        else:
            yield each.get_array() is not None
    for text in (*axes.texts, *axes.artists):
        yield box.overlaps(text.get_window_extent())


def _crosses(path: Path, box: Bbox) -> bool:
    return bool(np.size(path.vertices)) and path.intersects_bbox(box, filled=False)


def _add_outside(axes: Axes, handles: list[Any], labels: list[str], below: bool) -> None:
    """In as many columns as fit. It goes `below` where a title has the place above."""
    figure: Any = axes.figure
    place = f"outside {'lower' if below else 'upper'} center"
    for columns in range(min(len(labels), _MOST_COLUMNS), 0, -1):
        legend: Legend = figure.legend(handles, labels, loc=place, ncols=columns)
        set_fonts(legend)
        if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
            return
        legend.remove()
