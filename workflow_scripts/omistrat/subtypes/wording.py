"""The subtypes' verdicts, and a sentence that sums them up. Imports nothing heavy."""

from collections.abc import Sequence

DISTINCT, GRADED, UNSTABLE = "distinct", "graded", "unstable"
REPEATABLE = 0.8  # from which a cut is graded, and not unstable
BIN = 0.4  # standard deviations, in the histograms of distances from a border


def listed(items: Sequence[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def in_words(groups: list[list[int]]) -> str:
    """As in "subtype 3 stands apart; 1, 2 and 4 shade into each other"."""
    alone = [group[0] for group in groups if len(group) == 1]
    parts = [f"{listed(alone)} {'each stand' if len(alone) > 1 else 'stands'} apart"] if alone else []
    parts += [f"{listed(group)} shade into each other" for group in groups if len(group) > 1]
    ending = ", with a gap between these sets" if len(groups) - len(alone) > 1 else ""
    return f"subtype{'' if len(alone) == 1 else 's'} {'; '.join(parts)}{ending}"
