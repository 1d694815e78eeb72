"""The look of every figure, and how one becomes SVG."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from dcluster.report.wording import shorten

WIDTH = 9.0  # inches, which the page shows at about 100 pixels each
PAPER_WIDTH = 6.5  # of the text on a printed page

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY, MISSING, FAINT = "#22272e", "#6e7781", "#b9bec4", "#e4e7eb"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK, "#882255", "#ddcc77", "#332288")  # the last 3 are Tol's
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

_COLUMN_NAME = 20  # characters

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # a dataset may be called "$a_b$"
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # finding a title's place is slow
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.markersize": 5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "dcluster",  # the same results give the same bytes
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor"], INK),
}


@contextmanager
def style() -> Iterator[None]:
    """Draw in the report's style, whatever the user's matplotlib settings are. They return afterwards."""
    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text stays text, for the viewer's fonts
        yield


def panels(
    count: int = 1, *, height: float, columns: int = 3, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes, in rows that are each `height` inches high."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(width, rows * height))
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def to_svg(figure: Figure) -> str:
    lay_out(figure)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()


def to_pdf(figure: Figure) -> bytes:
    """Of a figure that `to_svg` has laid out."""
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata=dict.fromkeys(("Creator", "Producer", "CreationDate")))
    return content.getvalue()


def lay_out(figure: Figure) -> None:
    """Make room for the labels. As the figure's own engine, this would cost `savefig` a second drawing."""
    if any(axes.get_subplotspec() for axes in figure.axes):
        ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06).execute(figure)


def legend(figure: Figure, columns: int = 5) -> None:
    """One key above all panels, with each label once."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=min(len(entries), columns))


def name_rows(axes: Axes, names: Sequence[str], *, width: int = 34) -> None:
    """Name the rows 0, 1, ... of a chart, from the top down."""
    axes.set_yticks(range(len(names)), [shorten(name, width) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_columns(axes: Axes, names: Sequence[str], *, inches: float = 5.5) -> None:
    """Name the columns 0, 1, ... of a chart about `inches` wide. Past 100, no name could be read."""
    labels = [shorten(name, _COLUMN_NAME) for name in names] if len(names) <= 100 else []
    look: dict[str, Any] = {"fontsize": float(np.clip(66 * inches / len(names), 5.5, 9))}
    if angle := _slant(names):
        look |= {"rotation": angle, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    axes.set_xticks(range(len(labels)), labels, **look)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.tick_params(axis="x", length=0, pad=6)


def room_for_columns(names: Sequence[str]) -> float:
    """The height in inches that `name_columns` takes."""
    return 0.15 + 0.062 * min(_COLUMN_NAME, max(map(len, names))) * np.sin(np.radians(_slant(names)))


def _slant(names: Sequence[str]) -> int:
    if len(names) <= 8 and max(map(len, names)) <= 9:
        return 0
    return 35 if len(names) <= 24 else 90


def draw_intervals(axes: Axes, rows: Any, means: pd.DataFrame, **look: Any) -> None:
    """A dot and a bar in each of `rows`, from the three columns of `means`: mean, low and high."""
    mean, low, high = means.to_numpy(np.float64).T
    axes.hlines(rows, low, high, color=look["color"], linewidth=1.6, alpha=0.55)
    axes.plot(mean, rows, linestyle="", **{"marker": "o", **look})
    axes.grid(True, axis="x")


def draw_cells(
    axes: Axes,
    key: Axes,
    values: pd.DataFrame,
    label: str,
    scale: tuple[float, float],
    texts: np.ndarray | None = None,
) -> None:
    """A heat map, with its colour bar in `key`. Gaps are grey. Values or `texts` are written if they fit."""
    colours = matplotlib.colormaps["RdBu" if scale[0] < 0 else "Blues"].with_extremes(bad=MISSING)
    cells = values.to_numpy(np.float64)
    image = axes.imshow(cells, colours, Normalize(*scale), aspect="auto", interpolation="none")
    if len(values.columns) <= 14 and len(values) <= 24:
        for (row, column), value in np.ndenumerate(cells):
            colour = "white" if abs(value) > 0.6 * scale[1] else INK
            text = "" if np.isnan(value) else f"{value:z.2f}"
            text = text if texts is None else str(texts[row, column])
            axes.text(column, row, text, color=colour, ha="center", va="center", size=8, in_layout=False)
    name_rows(axes, list(values.index))
    name_columns(axes, list(values.columns))
    axes.tick_params(axis="y", labelsize=9 if len(values) <= 24 else 8)
    axes.set(xlabel=values.columns.name, ylabel=values.index.name)
    axes.figure.colorbar(image, cax=key, label=label)
    for part in (axes, key):
        part.spines[:].set_visible(False)


def heat_map(values: pd.DataFrame, means: pd.DataFrame, label: str, scale: tuple[float, float]) -> Figure:
    """A row for each method and a column for each dataset, and beside them each row's mean and interval."""
    rows = range(len(values))
    grid_height = float(np.interp(len(rows), (3, 15, 60), (1.2, 4, 9)))
    height = 0.5 + room_for_columns(list(values.columns)) + grid_height
    share = min(1, 0.15 + 0.1 * len(values.columns))
    figure, (grid, side, key) = panels(
        3, height=height, width=3.5 + share * (WIDTH - 3.5), width_ratios=[share, 0.22, 0.018]
    )
    order = values.mean().sort_values(ascending=False, kind="stable").index
    draw_cells(grid, key, values[order], label, scale)
    draw_intervals(side, rows, means, color=INK, markersize=4)
    side.set(xlabel="mean", yticks=[], ylim=grid.get_ylim())
    side.hlines(rows, 0, 1, transform=side.get_yaxis_transform(), color=FAINT, linewidth=0.6, zorder=0)
    side.spines["left"].set_visible(False)
    return figure
