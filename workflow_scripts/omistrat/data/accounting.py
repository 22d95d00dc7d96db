"""What became of every patient and feature."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.filters import KEPT
from omistrat.data.quality import Quality
from omistrat.errors import examples


def patient_accounts(
    matched: pd.DataFrame, clinical: Clinical, quality: Quality, scored: pd.Series | None
) -> pd.DataFrame:
    """`scored` marks the patients in some outer fold, and is None when there are no panels."""
    reasons = matched["reason"].copy()
    for layer, problems in quality.problems.items():
        faulty = problems[(problems != "") & matched[f"{layer}_sample"][problems.index].notna()]
        effect = quality.in_subtypes[faulty.index].map({True: "not used for subtypes", False: "left out of subtypes"})
        reasons[faulty.index] += "; " + effect + f": {layer} sample: " + faulty
    in_panels = clinical.followed & (scored is not None)
    if scored is not None:
        reasons[scored.index[in_panels & ~scored]] += (
            "; not in the folds file: trains the final panel but is not scored"
        )
    halves = pd.DataFrame({"in_subtypes": quality.in_subtypes, "in_panels": in_panels}).reindex(
        matched.index, fill_value=False
    )
    accounts = pd.DataFrame({"included": halves.any(axis=1), "reason": reasons.str.removeprefix("; ")})
    return accounts.join(halves).join(matched.filter(regex="_sample$")).reset_index()


def dropped_in_reading(read: Mapping[str, Any]) -> dict[str, int]:
    """How many features, by cause. `read` is what `import_layer` returned."""
    dropped = {
        "rows of totals": read["summary_rows"],
        "without a name of their own": read["unnamed"],
        "averaged with a namesake": read["repeated_names"],
        **read["set_aside"],
    }
    for why, count in Counter(read["kept_out"].values()).items():
        names = (name for name, cause in read["kept_out"].items() if cause == why)
        dropped[f"kept out as {why} ({examples(names, 8)})"] = count
    return {why: count for why, count in dropped.items() if count}


def remarks_on_values(read: Mapping[str, Any]) -> list[str]:
    remarks = [f"{code:g} taken as a code for missing" for code in read["missing_codes"]]
    if read["infinite"]:
        remarks.append(f"{read['infinite']} infinite values taken as missing")
    if read["dates"]:
        remarks.append(
            f"{read['dates']} names look like gene symbols that a spreadsheet turned into dates "
            f"({examples(read['first_dates'])}), and match no gene"
        )
    return [*read["remarks"], *remarks]


def feature_counts(read: Mapping[str, Any], status: pd.Series, genes: pd.Series) -> dict[str, Any]:
    dropped = dropped_in_reading(read) | status[status != KEPT].value_counts().to_dict()
    return {
        "features_read": read["rows"],
        "features_kept": (status == KEPT).sum(),
        "dropped": "; ".join(f"{count} {why}" for why, count in dropped.items() if count),
        "values": "; ".join([read["note"], *remarks_on_values(read)]),
        "scale": read["scale"],
        "scale_reason": read["why"],
        "share_unnamed": (genes == "").mean(),
    }
