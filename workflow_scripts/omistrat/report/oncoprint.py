"""Who has which mutation, by subtype."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from omistrat.data.feature_names import BURDEN
from omistrat.report.style import DARK, GREY, canvas, short, subtype_colour

STATES = {"Mutated": DARK, "Wild type": "#dfe2e6", "Not sequenced": "#fbf3dc"}
SMALLEST_LABELLED = 0.015  # share of the patients


def oncoprint(calls: pd.DataFrame, assignments: pd.DataFrame) -> Figure:
    values, is_burden = calls.iloc[:, 2:].to_numpy(float), (calls["gene"] == BURDEN).to_numpy()
    sequenced = ~np.isnan(values).all(axis=0)
    values, assignments = values[:, sequenced], assignments[sequenced]
    burden, values, genes = np.nansum(np.exp2(values[is_burden]) - 1, axis=0), values[~is_burden], calls[~is_burden]
    subtypes = assignments["subtype"].to_numpy()
    rows = _gene_order(values, subtypes)
    # Within a subtype the first gene's carriers come first, and among them the second's, and so on.
    columns = np.lexsort([*np.nan_to_num(-values[rows][::-1], nan=1), subtypes])
    values, subtypes = values[np.ix_(rows, columns)], subtypes[columns]

    heights = [4, 1.2, max(len(values), 1)]
    figure, (bars, strip, axes) = canvas(10, 0.17 * sum(heights) + 0.8, 3, height_ratios=heights, sharex=True)
    bars.stairs(burden[columns], np.arange(len(columns) + 1) - 0.5, fill=True, color=GREY)
    bars.set_yscale("symlog", linthresh=10)
    bars.set_ylim(0, max(10, burden.max()))
    bars.yaxis.set_major_formatter("{x:g}")
    bars.set_ylabel("Mutated\ngenes", rotation=0, ha="right", va="center")
    strip.imshow([[to_rgb(subtype_colour(subtype)) for subtype in subtypes]], aspect="auto", interpolation="none")
    strip.axis("off")
    colours = np.array([to_rgb(colour) for colour in STATES.values()])
    axes.imshow(colours[np.nan_to_num(1 - values, nan=2).astype(int)], aspect="auto", interpolation="none")
    axes.hlines(np.arange(len(values) + 1) - 0.5, -0.5, len(columns) - 0.5, colors="white", linewidth=1.5)
    for subtype in np.unique(subtypes):
        members = np.flatnonzero(subtypes == subtype)
        if len(members) > SMALLEST_LABELLED * len(subtypes):
            strip.text(members.mean(), 0, str(subtype), ha="center", va="center", color="white", weight="bold")
        axes.axvline(members[-1] + 0.5, color="white", linewidth=2)
    labels = [
        f"{short(gene, 20)} ({share:.0%})"
        for gene, share in zip(genes["gene"].iloc[rows], np.nanmean(values, axis=1), strict=True)
    ]
    axes.set_yticks(range(len(values)), labels, fontsize=8)
    axes.set(xticks=[], xlim=(-0.5, len(columns) - 0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.legend(
        handles=[Patch(color=colour, label=state) for state, colour in STATES.items()],
        loc="outside lower center",
        ncols=3,
    )
    return figure


def _gene_order(values: np.ndarray, subtypes: np.ndarray) -> np.ndarray:
    """By the subtype in which each gene is commonest, and then by its share there."""
    shares = pd.DataFrame(values.T).groupby(subtypes).mean().fillna(0).to_numpy()
    return np.lexsort((-shares.max(axis=0), shares.argmax(axis=0)))
