"""One look for every figure."""

import base64
import io
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from helpers.evaluation.bootstrap import Estimate
from helpers.present.outputs import captioned

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#777777"
WIDTH = 6.3  # inches, the width of the PDF's text

sns.set_theme(
    "paper",
    "ticks",
    [BLUE, ORANGE, GREEN, RED, PURPLE, GREY],  # from seaborn's colour-blind palette
    rc={
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 8.5),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"], 7.5),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon", "axes.formatter.useoffset"], False),
        "axes.formatter.limits": (-7, 9),
        "axes.grid": True,
        "grid.color": "#ececec",
        "text.parse_math": False,  # a title may hold dollars
        "svg.fonttype": "none",  # text stays text, in any script that the reader has a font for
        "svg.hashsalt": "rating-report",
    },
)


@contextmanager
def figure(caption: str, columns: int = 1, rows: int = 1, height: float = 2.5, **options: Any) -> Iterator[Any]:
    """Axes to draw on. On leaving, the figure is shown with its caption."""
    canvas = Figure((WIDTH, height), layout="constrained")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only the measuring font lacks it
        yield canvas.subplots(rows, columns, **options)
        svg, png = io.StringIO(), io.BytesIO()
        canvas.savefig(svg, format="svg", dpi=200, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        pictures = {"image/svg+xml": svg.getvalue()}
        if not os.environ.get("RATING_REPORT_RUN"):  # JupyterLab hides SVG in a notebook that someone else ran
            canvas.savefig(png, format="png", dpi=96)
            pictures["image/png"] = base64.b64encode(png.getvalue()).decode()
    captioned(pictures, caption, alt=_described(canvas))


def _described(canvas: Figure) -> str:
    """For someone who cannot see it: what each panel plots, over what range, and the series that it names."""

    def along(axis: Any) -> str:
        low, high = sorted(axis.get_view_interval())
        ticks = [tick.get_text() for tick, at in zip(axis.get_ticklabels(), axis.get_ticklocs()) if low <= at <= high]
        return " ".join([axis.get_label_text(), *([f"from {ticks[0]} to {ticks[-1]}"] if any(ticks) else [])])

    panels = [axes for axes in canvas.axes if axes.get_label() != "<colorbar>"]
    parts = [f"{axes.get_title() or 'Chart'}: across, {along(axes.xaxis)}; up, {along(axes.yaxis)}." for axes in panels]
    series = dict.fromkeys(label for axes in panels for label in axes.get_legend_handles_labels()[1])
    return " ".join(" ".join(parts + [f"Series: {'; '.join(series)}."] * bool(series)).replace("; up, .", ".").split())


def log_axis(axes: Axes, which: str = "x") -> None:
    """A logarithmic axis labelled with plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        ticker.LogLocator(subs=(1, 2, 5) if high < 20 * low else (1, 3) if high < min(500 * low, 1e4) else (1,))
    )
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())


def date_axis(axes: Axes) -> None:
    """A few short dates along the bottom."""
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def plot_bars(axes: Axes, values: pd.Series) -> None:
    """A bar for each name in the index. Long names are cut, so that they stay on the page."""
    axes.bar(range(len(values)), values)
    names = [name if len(name) <= 22 else f"{name[:21]}…" for name in values.index]
    axes.set_xticks(range(len(values)), names, rotation=40, ha="right")


def plot_intervals(axes: Axes, estimates: Mapping[str, Estimate], label: str, zero: bool = True) -> None:
    """A dot and a 95% interval for each name, from the top down."""
    values, lows, highs = np.array(list(estimates.values())).T
    places = np.arange(len(values))
    if zero:
        axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, lows, highs, color=BLUE)
    axes.plot(values, places, "o", color=BLUE)
    axes.set_yticks(places, list(estimates))
    axes.set(xlabel=label, ylim=(len(values) - 0.5, -0.5))
    axes.locator_params("x", nbins=5)


def label_points(axes: Axes, points: np.ndarray, labels: list[str], most: int = 24) -> None:
    """Label as many points as fit, in order, with no label over another or past the edge."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    frame = axes.get_window_extent()
    taken: list[Bbox] = []
    for point, label in zip(points, labels):
        text = axes.annotate(
            label, point, (0, 3), textcoords="offset points", ha="center", fontsize=6.5, in_layout=False
        )
        box = text.get_window_extent().padded(4)
        if (
            len(taken) >= most
            or box.count_overlaps(taken)
            or not all(frame.contains(*corner) for corner in box.corners())
        ):
            text.remove()
        else:
            taken.append(box)
            axes.plot(*point, "o", color=RED, markersize=2.5)
