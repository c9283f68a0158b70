"""One colour-blind-safe look for every figure."""

from typing import Any

import matplotlib as mpl
from cycler import cycler

# The Okabe–Ito palette. Black is kept for theory.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = COLORS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777",
)  # fmt: skip


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLORS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "errorbar.capsize": 2,
            "figure.constrained_layout.use": True,
            "figure.dpi": 100,
            "figure.figsize": (6.4, 3.4),
            "font.size": 10,
            "legend.frameon": False,
            "lines.markersize": 4,
            "savefig.dpi": 160,
        }
    )


def plot_coverage(ax: Any, x: Any, table: Any, **options: Any) -> None:
    """Coverage against `x` with its binomial interval, from rows of `coverage_study`."""
    bars = [table["coverage"] - table["coverage_low"], table["coverage_high"] - table["coverage"]]
    ax.errorbar(x, table["coverage"], bars, **{"marker": "o", **options})


def reference_line(ax: Any, level: float, label: str | None = None) -> None:
    """A nominal level or an exact value, as a dashed black line."""
    ax.axhline(level, color="black", linestyle="--", linewidth=1, label=label)
