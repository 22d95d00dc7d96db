"""Signatures and permutation importance, on one thread."""

import numpy as np
import pandas as pd
from sklearn import inspection

from benchmarks.harness import in_r, row, timed
from omistrat.data.matrix import BLOCK
from omistrat.subtypes.permutation import permutation_importance
from omistrat.subtypes.pfi import CLASSIFIERS
from omistrat.subtypes.signatures import one_versus_rest, signature_tables


def signatures():
    for n, p, k in ((150, 3000, 3), (866, 40_000, 6)):
        rng, subtypes = np.random.default_rng(0), np.arange(n) % k + 1
        values = rng.standard_normal((p, n), np.float32) + np.outer(rng.normal(0, 0.2, p), subtypes == 1).astype(
            np.float32
        )
        blocks = np.split(values, range(BLOCK, p, BLOCK))
        ours, table = timed(
            lambda b=blocks, s=subtypes, k=k: pd.concat(signature_tables({"layer": one_versus_rest(b, s, k)}))
        )
        theirs, q = in_r("limma", "limma", values_by_feature=values, subtype=subtypes)
        note = "" if q is None else f"q-values differ by {np.abs(table['q'] - q).max():.0e} at most"
        yield row("signatures", f"simulated {n} x {p}, k = {k}", "limma", ours, theirs, note)


def pfi():
    for n, p in ((40, 200), (200, 100)):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((3 * n, p), np.float32)
        died, orders = X[:, 0] + rng.normal(size=3 * n) > 0.5, np.array([rng.permutation(n) for _ in range(5)])
        for name, make in CLASSIFIERS.items():
            data = make(100, 0).fit(X[n:], died[n:]), X[:n], died[:n]
            ours, importance = timed(lambda data=data, orders=orders: permutation_importance(*data, orders))
            theirs, result = timed(
                lambda data=data: inspection.permutation_importance(*data, scoring="roc_auc", random_state=0), 0
            )
            note = f"importances correlate at {np.corrcoef(importance, result.importances_mean)[0, 1]:.2f}"
            yield row("pfi", f"{name}, {n} x {p}", "scikit-learn", ours, theirs, note)
