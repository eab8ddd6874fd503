"""A benchmark's scores as a picture, with a panel for each dimension."""

import io
from importlib.util import find_spec
from pathlib import Path

from vcot_lift.bench.choices import Dimension
from vcot_lift.bench.scoring import ALL, Scores
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import real, write_atomic

_SUFFIXES = (".png", ".svg", ".pdf")
# The colours stay apart for colour-blind readers.
_SERIES = {
    "syntactic_accuracy": ("Syntactic accuracy", "#999999"),
    "semantic_accuracy": ("Semantic accuracy (model judge)", "#E69F00"),
    "overall_accuracy": ("Overall accuracy", "#D55E00"),
    "verified": ("Passes the gate and Verus", "#56B4E9"),
    "facts_restored": ("Facts restored", "#0072B2"),
}


def check_plot(path: Path) -> None:
    """Refuse, before any scoring is done, a plot that could not be drawn."""
    if real(path).suffix.lower() not in _SUFFIXES:
        raise BadInput(f"cannot draw {path}: its name must end in one of {', '.join(_SUFFIXES)}")
    if find_spec("matplotlib") is None:
        raise ToolFailure("--plot needs Matplotlib: pip install matplotlib")


def plot(scores: Scores, path: Path, mode: int) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    strata = [score for score in scores.strata if score.stratum != ALL]
    panels = {d: own for d in Dimension if (own := [score for score in strata if score.dimension == d])}
    series = [name for name in _SERIES if getattr(scores.strata[-1], name) is not None]
    figure = Figure(figsize=(max(8, 0.8 * len(strata)), 4), layout="constrained")
    widths = [len(own) for own in panels.values()]
    (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)
    bar = 0.8 / len(series)
    for axes, (dimension, own) in zip(row, panels.items(), strict=True):
        for n, name in enumerate(series):
            places = [place + (n + 0.5) * bar - 0.4 for place in range(len(own))]
            label, colour = _SERIES[name]
            axes.bar(places, [getattr(score, name) or 0 for score in own], bar, label=label, color=colour)
        axes.set_xticks(range(len(own)), [f"{score.stratum}\nn={score.tasks}" for score in own])
        axes.set(
            title="Blocks removed (%)" if dimension is Dimension.RATIO else dimension.title(), ylim=(0, 1)
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format=real(path).suffix[1:].lower(), dpi=150)
    write_atomic(path, picture.getvalue(), mode)
