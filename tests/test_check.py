"""`omistrat check` shows every decision."""

import numpy as np
import pytest
import yaml

from made_up import N, follow_up, log_values
from omistrat.commands import check


def test_it_shows_how_each_file_was_read_and_who_is_left_out(study, capsys):
    clinical = follow_up(
        ER=np.resize(["+", "-", ""], N), stage=np.resize(["Stage I", "Stage I", "IIB", "IIB"], N), Redaction=""
    )
    clinical = clinical.assign(OS=np.resize(["Dead", "Alive"], N), os_mo=np.arange(N))
    clinical.loc["P001", "Redaction"] = "Redacted"
    counts = np.rint(2 ** (log_values() + 3))
    counts.iloc[20:, 2] = np.nan
    study.save("clinical.tsv", clinical).save("x.tsv", counts.T.assign(PFI=1).drop("P003").rename_axis("case"))
    study.check(clinical={"time": "os_mo", "covariates": ["age", "ER", "stage"]})
    shown = capsys.readouterr().out
    for line in (
        "orientation: samples in rows",
        "ID column: case",
        "scale: counts (",
        "are whole numbers",
        "the first being 'G0', 'G1'",
        "not used: 1 kept out as an endpoint by name ('PFI')",
        "where 'Dead' is the event and 'Alive' is censored; 59 events",
        "'os_mo' in months (by the column's name)",
        "median follow-up: 2770 days (91 months), by reverse Kaplan-Meier",
        "covariate 'age': numeric, from 40 to 79",
        "covariate 'ER': categorical, '+' (39), '-' (39); 40 missing",
        "covariate 'stage': ordinal, 1 = 'Stage I' (59); 2 = 'IIB' (59); 0 missing",
        "1: redacted (column 'Redaction') ('P001')",
        "1: no x sample ('P003')",
        "1: left out of subtypes: x sample: mostly missing values ('P002')",
        "follow-up time is zero or negative ('P000')",
    ):
        assert line in shown
    assert not (study.folder / "results").exists()


@pytest.mark.parametrize("pattern", ["cohorts/*", "studies/*/*"])
def test_every_real_cohort_passes_with_nothing_stated(real_data, tmp_path, capsys, pattern):
    cohorts = {}
    for folder in real_data.glob(pattern):
        kinds = {path: path.name.removesuffix(".tsv.gz").removesuffix("_array") for path in folder.glob("*.tsv.gz")}
        header = (folder / "clinical.tsv").read_text().split("\n")[0].split("\t")
        covariates = sorted({"age", "stage", "grade", "sex", "er", "node", "debulking", "wbc", "ecog"} & set(header))
        cohorts[folder.name] = {
            "layers": {
                path.name: {"kind": kind.replace("mutation", "other"), "path": str(path)}
                for path, kind in kinds.items()
                if kind != "cnv"  # the largest files, with no scale to tell
            },
            "clinical": {"path": str(folder / "clinical.tsv"), "covariates": covariates},
            "min_layers": 1,
        }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"results": str(tmp_path / "results"), "cohorts": cohorts}))
    check.main(tmp_path / "config.yaml", None)
    shown = capsys.readouterr().out
    assert shown.count("median follow-up") == len(cohorts) >= 14 and "kept out" not in shown
    assert {line.split()[1] for line in shown.splitlines() if "scale:" in line} <= {"log", "raw", "beta", "m_value"}
