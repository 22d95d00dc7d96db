"""The error rates of what is said about subtypes. Every run has its own fixed seed."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import omistrat as om
from benchmarks.calibration import cohorts
from benchmarks.calibration.rates import in_parallel, rate
from benchmarks.cohorts import REAL, read_real
from omistrat.biology.of_subtypes import enrich_subtypes
from omistrat.biology.resources import read_gmt
from omistrat.data.fitting import fit_preprocessing
from omistrat.data.quality import Quality
from omistrat.runtime.seeds import generator
from omistrat.settings import Biology, Filters, Pfi
from omistrat.subtypes import pfi
from omistrat.subtypes.pfi_summary import auc_interval
from omistrat.subtypes.signature_tables import find_signatures
from omistrat.survival.outcome import make_outcome
from omistrat.survival.significance import log_rank_p

SIZES = (100, 200, 300, 500, 1000)
PFI_SIZES = (40, 100, 250)
SIX_ORGANS = ("BLCA", "UCEC", "COADREAD", "HNSC", "LUAD", "STAD")
ORGANS_WITH = {
    ("expression",): ("BRCA", "CESC"),  # the others are on other scales
    ("mirna",): SIX_ORGANS,
    ("protein",): SIX_ORGANS,
    ("mirna", "protein"): SIX_ORGANS,
}


def _fitted(cohort, run, k=None):
    return om.SubtypeModel(k, effort="quick", seed=run, cores=1, progress=False).fit(cohort)


def is_supported(kind, run):
    layers = cohorts.WITHOUT_CLUSTERS[kind](SIZES[run % len(SIZES)], generator(run, kind))
    return _fitted(cohorts.as_cohort(layers), run).supported_


def no_clusters(runs):
    found = {kind: in_parallel(is_supported, kind, runs) for kind in cohorts.WITHOUT_CLUSTERS}
    for kind, supported in (found | {"all": np.concatenate(list(found.values()))}).items():
        yield rate("supported without clusters", kind, supported, at_most=0.05)


def is_found(kind, run):
    layers, truth = cohorts.WITH_CLUSTERS[kind](300, generator(run, kind))
    model = _fitted(cohorts.as_cohort(layers), run)
    all_distinct = (model.boundaries_["verdict"] == "distinct").all()
    return (
        model.k_ == truth.max() + 1 and all_distinct and adjusted_rand_score(truth, model.assignments_["subtype"]) > 0.6
    )


def clusters(runs):
    for kind in cohorts.WITH_CLUSTERS:
        yield rate("found, with the right k and all distinct", kind, in_parallel(is_found, kind, runs), at_least=0.8)


def calls_against_truth(kind, run):
    """For training and for new patients: each call's confidence, and whether it is right."""
    size = SIZES[run % len(SIZES)]
    layers, truth = cohorts.OVERLAPPING[kind](size + 200, generator(run, kind))
    everyone = cohorts.as_cohort(layers)
    model = _fitted(everyone[everyone.patients[:size]], run, truth.max() + 1)
    calls = pd.concat(
        [model.assignments_.assign(new=False), model.predict(everyone[everyone.patients[size:]]).assign(new=True)]
    )
    calls = calls.assign(truth=pd.Series(truth, everyone.patients)).dropna(subset="subtype")
    overlap = pd.crosstab(calls["subtype"][~calls["new"]], calls["truth"])
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    meant = dict(zip(overlap.index[rows], overlap.columns[columns], strict=True))
    return calls.assign(right=calls["subtype"].map(meant) == calls["truth"])[["new", "confidence", "right"]]


def confidence(runs):
    found = {kind: pd.concat(in_parallel(calls_against_truth, kind, runs)) for kind in cohorts.OVERLAPPING}
    for kind, everyone in (found | {"all": pd.concat(found.values())}).items():
        for new, calls in everyone.groupby("new"):
            for third, part in calls.groupby(pd.cut(calls["confidence"], 3, labels=["low", "middle", "high"])):
                said, right = part["confidence"].mean(), part["right"].mean()
                case = (
                    f"{kind}; {'new' if new else 'training'} patients; {third} third ({said:.2f} against {right:.2f})"
                )
                yield {
                    "claim": "confidence less accuracy",
                    "case": case,
                    "runs": len(part),
                    "rate": said - right,
                    "target": "within 0.05",
                    "holds": abs(said - right) <= 0.05,
                }


@cache
def _side_by_side(organ, layers):
    return pd.concat({name: read_real(organ, f"{name}.tsv.gz").T for name in layers}, axis=1, join="inner")


def uncalled(layers, run):
    """Who gets no subtype: of held-out patients, of other organs' tumours, and of noise."""
    organs = ORGANS_WITH[layers]
    frames = {organ: _side_by_side(organ, layers) for organ in organs}
    shared = sorted(set.intersection(*(set(frame.columns) for frame in frames.values())))
    own = frames.pop(organs[run % len(organs)])[shared].sample(frac=1, random_state=run)
    training, held_out = own[len(own) // 4 :], own[: len(own) // 4]
    model = _fitted(om.Cohort({name: om.Layer(training[name], name) for name in layers}, min_layers=len(layers)), run)
    noise = generator(run, "noise").normal(training.mean(), training.std(), (100, len(shared)))

    def has_no_subtype(frame):
        try:
            return model.predict({name: frame[name] for name in layers})["subtype"].isna().to_numpy()
        except om.UserError:  # refused as a whole, for its scale
            return np.ones(len(frame), bool)

    others = np.concatenate([has_no_subtype(frame[shared].sample(100, random_state=run)) for frame in frames.values()])
    return has_no_subtype(held_out), others, has_no_subtype(pd.DataFrame(noise, own.index[:100], own.columns))


def strangers(runs):
    for layers in ORGANS_WITH if REAL else ():
        held_out, organs, noise = map(np.concatenate, zip(*in_parallel(uncalled, layers, runs), strict=True))
        name = " and ".join(layers)
        yield rate("no subtype", f"{name}: held-out patients", held_out, at_most=0.05)
        yield rate("no subtype", f"{name}: other organs", organs, at_least=0.9)
        yield rate("no subtype", f"{name}: noise", noise, at_least=0.9)


def enriched_terms(cohort, libraries, labels, seed):
    """Of a cohort's one layer, for any labels."""
    ((name, layer),) = cohort.layers.items()
    filters, features = Filters().of(layer.kind), {name: layer.feature_table}
    quality = Quality.of({name: layer.matrix}, {name: filters}, 1, cohort.clinical)
    (fitted,) = fit_preprocessing(name, layer.matrix, layer.feature_table, [quality.usable(name)], filters)
    layers, statistics = {name: quality.scaled(name, layer.matrix, fitted.preprocessing)}, []
    subtypes = pd.Series(labels, cohort.patients)
    find_signatures(layers, features, {name: fitted.verdicts["represents"].to_numpy()}, subtypes, 1, statistics.append)
    table = enrich_subtypes(
        lambda _: pd.concat(statistics),
        layers,
        features,
        {name: layer.kind},
        subtypes,
        libraries,
        Biology(permutations=2000),
        seed,
    )
    return table[table["q"] < 0.05]


def is_enriched(_, run):
    frame = read_real("BRCA", "expression.tsv.gz").T.sample(min(SIZES[run % len(SIZES)], 750), random_state=run)
    libraries = {name: read_gmt(REAL / "annotation" / f"{name}.gmt") for name in ("kegg_2016", "reactome_2016")}
    labels = generator(run, "labels").choice([1, 2, 3, 4], len(frame), p=[0.5, 0.25, 0.15, 0.1])
    return len(enriched_terms(om.Cohort({"rna": om.Layer(frame, "expression")}), libraries, labels, run)) > 0


def enrichment(runs):
    if REAL:
        yield rate("any enriched term", "random labels in BRCA", in_parallel(is_enriched, "", runs), at_most=0.1)


def auc_intervals(setting, run):
    """By classifier."""
    (effect, splits), rng = setting, generator(run, "pfi", str(setting))
    died = np.arange(PFI_SIZES[run % len(PFI_SIZES)]) % 10 < 3
    X, settings = rng.normal(size=(len(died), 40)) + effect * np.outer(died, np.arange(40) < 5), Pfi(trees=20, top=15)
    results = (result for split in range(splits) for result in pfi.run_split(X, died, settings, run * 100 + split))
    aucs = pd.DataFrame((found.classifier, roc_auc_score(died[found.test], found.scores)) for found in results)
    return [(name, len(died), auc, *auc_interval(auc, died, splits)) for name, auc in aucs.groupby(0)[1].mean().items()]


def pfi_intervals(runs):
    """With signal, the truth is the mean held-out AUC over all such cohorts."""
    for effect in (0, 0.6):
        found = {
            splits: in_parallel(auc_intervals, (effect, splits), runs * times) for splits, times in ((1, 3), (5, 1))
        }
        rows = ((splits, *row) for splits, results in found.items() for result in results for row in result)
        table = pd.DataFrame(rows, columns=["splits", "classifier", "patients", "auc", "low", "high"])
        truth = table.groupby(["classifier", "patients"])["auc"].transform("mean") if effect else 0.5
        for splits, covered in ((table["low"] <= truth) & (truth <= table["high"])).groupby(table["splits"]):
            yield rate(
                "PFI interval covers", f"{'signal' if effect else 'noise'}, {splits} splits", covered, at_least=0.95
            )


def rejects_by_chance(smallest, run):
    rng = generator(run, "log-rank", smallest)
    death, lost = rng.exponential(3, 150), rng.exponential(1, 150)
    groups = np.minimum(np.arange(150) // smallest, 3)
    return log_rank_p(make_outcome(np.minimum(death, lost), death < lost), groups) < 0.05


def log_rank_tests(runs):
    for smallest in (4, 35):
        rejected = in_parallel(rejects_by_chance, smallest, 25 * runs)
        yield rate("log-rank p < 0.05 by chance", f"three groups of {smallest} among 150", rejected, at_most=0.05)


MEASURES = [no_clusters, clusters, confidence, strangers, enrichment, pfi_intervals, log_rank_tests]
