"""The error rates of what is said about batches and other studies. Every run has its own fixed seed."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import omistrat as om
from benchmarks.calibration import study_cohorts as drawn
from benchmarks.calibration.rates import in_parallel, rate
from benchmarks.cohorts import REAL, read_real
from omistrat.data.duplicates import find_copies
from omistrat.data.pooling import own_scales
from omistrat.survival.metrics import harrell_c

QUICK = {"effort": "quick", "cores": 1, "progress": False}
ORGANS = ("BLCA", "COADREAD", "HNSC", "LUAD", "STAD")


def mean(claim, case, values, low, high):
    found = {"claim": claim, "case": case, "runs": len(values), "rate": np.mean(values)}
    return found | {
        "low": np.min(values),
        "high": np.max(values),
        "target": f"{low} to {high}",
        "holds": low <= found["rate"] <= high,
    }


def corrected_and_clean(size, run):
    clean, moved, clinical = drawn.with_batches(run, size=size)
    fits = [
        om.SubtypeModel(seed=run, **QUICK).fit(drawn.cohort_of(values, clinical, **keys))
        for values, keys in ((clean, {}), (moved, {"correct_for": ["run"]}))
    ]
    before, after = (fit.assignments_.join(clinical) for fit in fits)
    ari = [adjusted_rand_score(table["planted_subtype"], table["subtype"]) for table in (before, after)]
    review = fits[1].batches_.iloc[0]
    nmi = normalized_mutual_info_score(after["run"], after["subtype"])
    return {"nmi": nmi, "lost": ari[0] - ari[1], "corrected": review["corrected"], "tied": review["tied_to"] != ""}


def batches(runs):
    for size in (1, 0):
        table, case = pd.DataFrame(in_parallel(corrected_and_clean, size, runs)), f"five batches, shifted by {size} SD"
        yield mean("NMI with the batch", case, table["nmi"], 0, 0.05)
        yield mean("ARI lost", case, table["lost"], -0.05, 0.05)
        yield rate("corrected", case, table["corrected"], **{"at_least": 0.95} if size else {"at_most": 0.05})
        yield rate("confounded, said falsely", case, table["tied"], at_most=0.05)


def pooled_subtypes_once(case, run):
    studies = drawn.drawn_studies(4, run, **{"subtypes": [1]} if case == "no subtypes" else {})
    values, clinical = studies["study4"]
    if case == "one study has one subtype":
        studies["study4"] = [values[clinical["planted_subtype"] == "S1"], clinical]
    elif case == "one study is noise":
        studies["study4"][0] = values.apply(np.random.default_rng(run).permutation)
    fit = om.SubtypeModel(seed=run, **QUICK).fit(drawn.pooled(studies))
    calls, tests = fit.assignments_.join(drawn.planted_subtypes(studies)), fit.replication_
    usual = calls[calls["study"] != "study4"]
    return {
        "nmi": normalized_mutual_info_score(calls["study"], calls["subtype"]),
        "ari": adjusted_rand_score(usual["planted_subtype"], usual["subtype"]),
        "supported": fit.supported_,
        "in_last": tests["replicates"][tests["study"] == "study4"].tolist(),
    }


def pooled_subtypes(runs):
    for case in ("four like studies", "one study has one subtype", "one study is noise", "no subtypes"):
        table = pd.DataFrame(in_parallel(pooled_subtypes_once, case, runs))
        if case == "no subtypes":
            yield rate("supported, said falsely", "four studies without subtypes", table["supported"], at_most=0.05)
        elif case == "four like studies":
            yield mean("NMI with the study", case, table["nmi"], 0, 0.05)
            yield mean("ARI with the planted subtypes", case, table["ari"], 0.9, 1)
            yield rate("replicates", case, table["in_last"].sum(), at_least=0.8)
        else:
            yield mean("ARI in the other studies", case, table["ari"], 0.9, 1)
            yield rate("that study is named as without subtypes", case, ~table["in_last"].map(any), at_least=0.95)


def left_out_once(setting, run):
    """The summary of the studies left out, beside the final panel's C-index in further studies."""
    (count, shuffled), further = setting, 6
    studies = drawn.drawn_studies(count + further, run, prognostic=10, effect=0.25)
    studies = drawn.with_shuffled_outcomes(studies, np.random.default_rng(run)) if shuffled else studies
    cohort, model = drawn.pooled(dict(list(studies.items())[:count])), om.PanelModel(seed=run, **QUICK)
    result = om.evaluate(model, cohort)
    summary = result.studies.query("model == 'panel' and study == 'all'").iloc[0].to_dict()
    model.fit(cohort)
    others = [drawn.cohort_of(*tables) for tables in list(studies.values())[count:]]
    scores = [harrell_c(study.clinical.y(), model.predict(study)["risk"].fillna(0)) for study in others]
    return summary | {"mean": result.performance["c_index"][0], "truth": 0.5 if shuffled else np.mean(scores)}


def left_out(runs):
    for count, shuffled in product((3, 8), (True, False)):
        table = pd.DataFrame(in_parallel(left_out_once, (count, shuffled), runs))
        case = f"{count} studies, {'outcomes shuffled' if shuffled else 'ten weak markers'}"
        yield rate("summary covers", case, table["truth"].between(table["ci_low"], table["ci_high"]), at_least=0.95)
        if shuffled:
            yield mean("left-out C", case, table["mean"], 0.47, 0.53)
            yield rate("holds, said falsely", case, table["ci_low"] > 0.5, at_most=0.05)


def markers_chosen(_, run):
    """One gene tells the outcome of the first study alone. Three others hold weakly in all."""
    studies, rng = drawn.drawn_studies(4, run, prognostic=0, patients=120), np.random.default_rng(run)
    for name, (values, clinical) in studies.items():
        genes = pd.DataFrame(rng.normal(size=(len(values), 4)), values.index, ["LOCAL", "HOLDS1", "HOLDS2", "HOLDS3"])
        death = rng.exponential(1500 / np.exp(genes @ [1.5 * (name == "study1"), 0.25, 0.25, 0.25]))
        outcome = {"OS": (death < 2000).astype(int), "OS.time": np.ceil(np.minimum(death, 2000))}
        studies[name] = [values.join(genes + 8), clinical.assign(**outcome)]
    return set(om.PanelModel(seed=run, **QUICK).fit(drawn.pooled(studies)).panel_["feature"])


def consistent_markers(runs):
    panels = in_parallel(markers_chosen, None, runs)
    yield rate(
        "chosen", "a gene that is strong in one of four studies", ["LOCAL" in one for one in panels], at_most=0.05
    )
    held = [f"HOLDS{number}" in one for one in panels for number in (1, 2, 3)]
    yield rate("chosen", "a gene that is weak in all four", held, at_least=0.8)


@cache
def real_layer(name, layer):
    return read_real(name, f"{layer}.tsv.gz").T


def _as_study(values, kind):
    return om.Cohort({kind: om.Layer(values, kind, "log")})


def copies_once(setting, run):
    """Two halves of a cohort, with ten patients in both. The second half is measured again, with an error."""
    (genes, error), rng = setting, np.random.default_rng(run)
    cohorts = [*ORGANS, "BRCA", "OV", "PAAD"]
    values = real_layer(cohorts[run % len(cohorts)], "expression")
    values = values[rng.choice(values.var().nlargest(500).index, genes, replace=False)] if genes else values
    values = ((values - values.mean()) / values.std()).clip(-10, 10).dropna(axis=1)
    first, second = (values.iloc[rows] for rows in np.array_split(rng.permutation(len(values)), 2))
    second = pd.concat([second, first[:10].set_axis([f"copy {number}" for number in range(10)])])
    halves = {"first": first, "second": second + error * rng.normal(size=second.shape)}
    studies = {name: _as_study(half, "expression") for name, half in halves.items()}
    scales = {name: own_scales(name, study) for name, study in studies.items()}
    found = find_copies(scales, {name: study.clinical for name, study in studies.items()})
    is_copy = found.pairs["patient"].str.startswith("copy")
    return np.arange(10) < is_copy.sum(), np.arange(len(second) - 10) < (~is_copy).sum()


def copies(runs):
    for genes, error in product((None, 71), (0.3, 0.75)) if REAL else ():
        found, false = map(np.concatenate, zip(*in_parallel(copies_once, (genes, error), runs), strict=True))
        case = f"{genes or 'all'} genes, correlation {(1 + error**2) ** -0.5:.2f} between platforms"
        yield rate("copy found", case, found, at_least=0.8)
        yield rate("patient taken for a copy", case, false, at_most=0.001)


def replication_once(kind, run):
    values, rng = real_layer(ORGANS[run], kind), np.random.default_rng(run)
    held_out = rng.permutation(len(values)) % 3 == 0
    studies = {name: real_layer(name, kind) for name in ORGANS if name != ORGANS[run]}
    studies |= {"own": values[held_out], "noise": values[held_out].apply(rng.permutation)}
    tables = []
    for name, study in studies.items():
        # Trained on the features that both have, or an organ with other features would fail untested.
        training, other = _as_study(values[~held_out], kind), {name: _as_study(study, kind)}
        tables.append(
            om.validate(om.Model(om.SubtypeModel(**QUICK).fit(training.measured_in(other))), other).replication
        )
    return pd.concat(tables)


def replication(runs):
    for kind in ("expression", "mirna", "protein") if REAL else ():
        tests = pd.concat(in_parallel(replication_once, kind, len(ORGANS)))
        yield rate(
            "replicates", f"{kind}: held-out patients", tests.query("study == 'own'")["replicates"], at_least=0.8
        )
        yield rate("replicates", f"{kind}: noise", tests.query("study == 'noise'")["replicates"], at_most=0.05)
        yield rate("replicates", f"{kind}: another organ", tests.query("study in @ORGANS")["replicates"], at_most=0.05)


MEASURES = [batches, pooled_subtypes, left_out, consistent_markers, copies, replication]
