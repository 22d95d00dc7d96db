"""Compiled kernels that score the cuts of a node.

A node's patients stay in time order, so one pass gives each one's expected events. A patient's expected events,
event and count are packed into one integer: one addition per patient then fills a feature's histogram, and one
vectorised pass over the histograms scores every cut of many features. Integer sums also make ties exact.
"""

import numpy as np

from omistrat.runtime.compiled import bare_kernel
from omistrat.survival.tree_bins import BINS, LANES
from omistrat.survival.tree_draws import draw_below

MAX_PATIENTS = 65_535  # counts are packed into 16 bits
MAXSTAT_EDGE = 0.1  # the smallest share of a node that a maxstat cut may split off
_TAGS = np.arange(BINS, dtype=np.int32)[::-1].repeat(LANES)


@bare_kernel
def expect(patients: np.ndarray, time_rank: np.ndarray, event: np.ndarray, tail: np.ndarray, out: np.ndarray) -> tuple:
    """Writes each patient's expected events. Returns the node's events and its cumulative hazard summed over time."""
    hazard, mortality, events, at_risk, previous = 0.0, 0.0, 0, 0, -1
    for slot, patient in enumerate(patients):
        if event[patient]:
            if time_rank[patient] != previous:
                at_risk, previous, first = len(patients) - slot, time_rank[patient], slot
            events += 1
            hazard += 1 / at_risk
            mortality += tail[patient] / at_risk
            for tied in range(first, slot):
                out[tied] = hazard
        out[slot] = hazard
    return events, mortality


@bare_kernel
def pack(
    patients: np.ndarray,
    event: np.ndarray,
    copy_of: np.ndarray,
    expected: np.ndarray,
    events: int,
    distinct: np.ndarray,
    packed: np.ndarray,
) -> int:
    """Writes the patients and their integers, a run of copies as one. Returns their count."""
    count, previous, total, unit = 0, -1, 0, 2**30 / events
    for slot, patient in enumerate(patients):
        sums = (np.int64(expected[slot] * unit) << 32) + (np.int64(event[patient]) << 16) + 1
        is_copy, previous = copy_of[patient] == previous, copy_of[patient]
        # Arithmetic in place of a branch, which the processor would often mispredict.
        total, count = sums + total * is_copy, count + (not is_copy)
        distinct[count - 1], packed[count - 1] = patient, total
    return count


@bare_kernel
def fill(
    histogram: np.ndarray, bins: np.ndarray, features: np.ndarray, patients: np.ndarray, packed: np.ndarray
) -> None:
    """Eight features at a time, written out so that their rows stay in registers. Spare lanes repeat the last."""
    last = len(features) - 1
    for lane in range(0, len(features), 8):
        sums = histogram[lane:]
        a, b = bins[features[lane]], bins[features[min(lane + 1, last)]]
        c, d = bins[features[min(lane + 2, last)]], bins[features[min(lane + 3, last)]]
        e, f = bins[features[min(lane + 4, last)]], bins[features[min(lane + 5, last)]]
        g, h = bins[features[min(lane + 6, last)]], bins[features[min(lane + 7, last)]]
        for slot in range(len(patients)):
            patient, value = patients[slot], packed[slot]
            sums[np.int64(a[patient])] += value
            sums[np.int64(b[patient]) + 1] += value
            sums[np.int64(c[patient]) + 2] += value
            sums[np.int64(d[patient]) + 3] += value
            sums[np.int64(e[patient]) + 4] += value
            sums[np.int64(f[patient]) + 5] += value
            sums[np.int64(g[patient]) + 6] += value
            sums[np.int64(h[patient]) + 7] += value


@bare_kernel
def score_cuts(
    histogram: np.ndarray, size: int, events: int, min_leaf: int, maxstat: bool, work: np.ndarray, best: np.ndarray
) -> None:
    """Writes each lane's highest score, with its cut in the last four bits, and empties the histogram."""
    for cell in range((BINS - 2) * LANES):
        histogram[cell + LANES] += histogram[cell]
    halves = histogram.view(np.int32)  # with no 64-bit values in it, the next loop fills whole vectors
    unit, total = np.float32(events / 2**30), np.float32(size if maxstat else events)
    fewest, most = np.int32(min_leaf), np.int32(size - min_leaf)
    for cell in range((BINS - 1) * LANES):
        low = halves[2 * cell]
        count, observed = np.int32(low & np.int32(0xFFFF)), np.int32(np.uint32(low) >> np.uint32(16))
        expected = np.float32(halves[2 * cell + 1]) * unit
        part = np.float32(count) if maxstat else expected
        excess = np.float32(observed) - expected
        score = np.float32(excess * excess / (abs(part * (total - part)) + np.float32(1e-4)))
        # Positive floats sort like their bits, so one maximum carries both the score and its cut.
        tagged = np.int32(np.int32(score.view(np.int32) & np.int32(-BINS)) | _TAGS[cell])
        work[cell] = tagged if (count >= fewest) & (count <= most) else np.int32(0)
    for cell in range((BINS - 2) * LANES):
        work[cell + LANES] = max(work[cell + LANES], work[cell])
    for lane in range(LANES):
        best[lane] = np.int32(work[(BINS - 2) * LANES + lane]).view(np.float32)
    for cell in range(BINS * LANES):
        histogram[cell] = 0


@bare_kernel
def best_cut(scores: np.ndarray, state: np.uint64) -> tuple:
    """The slot and cut of the highest score. Small nodes tie often, and the features' order must not decide."""
    highest, ties = np.int32(0), 0
    for slot in range(len(scores)):
        highest = max(highest, np.float32(scores[slot]).view(np.int32))
    best = np.int32(highest).view(np.float32)
    for slot in range(len(scores)):
        ties += scores[slot] == best
    state, skipped = draw_below(state, ties)
    slot = 0
    while scores[slot] != best or skipped:
        skipped -= scores[slot] == best
        slot += 1
    return state, slot, (BINS - 1 - highest % BINS) * LANES


@bare_kernel
def maxstat_passes(scores: np.ndarray, scale: float, alpha: float, needing_rank: np.ndarray) -> bool:
    """Whether Benjamini-Hochberg passes any of the features' best cuts (p-values of Lausen and Schumacher 1992)."""
    for rank in range(len(scores) + 1):
        needing_rank[rank] = 0
    for score in scores:
        z = np.sqrt(score * scale)
        if z >= 1:
            density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
            p = density * (4 / z + (z - 1 / z) * 2 * np.log((1 - MAXSTAT_EDGE) / MAXSTAT_EDGE))
            if p * len(scores) <= alpha:
                return True
            needing_rank[min(int(p * len(scores) / alpha), len(scores))] += 1
    passing = 0
    for rank in range(len(scores)):
        passing += needing_rank[rank]
        if passing > rank:
            return True
    return alpha >= 1
