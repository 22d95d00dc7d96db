import pytest
import yaml

from omistrat.config.loading import load_config
from omistrat.errors import UserError
from project import ROOT

MINE = {"layers": {"rna": {"kind": "expression", "path": "rna.tsv"}}, "clinical": {"path": "clinical.tsv"}}


def test_settings_combine_defaults_effort_top_level_and_cohort():
    cohorts = {"a": MINE, "b": MINE | {"effort": "paper", "subtypes": {"k": 5}}}
    shared = {"effort": "quick", "seed": 7, "subtypes": {"k": 3}, "filters": {"mirna": {"max_missing": 0.5}}}
    a, b = load_config(shared | {"cohorts": cohorts}).cohorts.values()
    assert (a.subtypes.k, b.subtypes.k, a.seed, b.seed) == (3, 5, 7, 7)
    assert a.panels.voting.trees < b.panels.voting.trees
    assert a.filters.mirna.drop_rare and a.filters.mirna.max_missing == 0.5


def test_a_tcga_cohort_can_drop_and_replace_its_files():
    changes = {"layers": {"mirna": None, "expression": {"path": "own.tsv"}}, "clinical": {"event": "PFI"}}
    cohort = load_config({"cohorts": {"x": {"tcga": "OV", **changes}}}).cohorts["x"]
    expression = cohort.layers["expression"]
    assert set(cohort.layers) == {"expression", "methylation", "cnv"}
    assert (expression.kind, expression.xena, expression.probe_map, cohort.clinical.event) == (
        "expression",
        None,
        None,
        "PFI",
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"efort": "quick"}, "efort: unknown key. Did you mean 'effort'"),
        ({"effort": "fast"}, "effort: 'fast' is not allowed"),
        ({"subtypes": {"vae": {"member": 3}}}, "Config: subtypes.vae.member: unknown key. Did you mean 'members'"),
        ({"subtypes": {"k": 1}}, "subtypes.k: Input should be greater than or equal to 2, not 1"),
        ({"subtypes": 4}, "subtypes: expected `key: value` pairs"),
        ({"only": "mien"}, "no cohort 'mien'. Did you mean 'mine'"),
        ({"cohorts": {"x": {"tcga": "brca"}}}, "cohorts.x.tcga: 'brca' is not allowed. Did you mean 'BRCA'"),
        ({"cohorts": {"a/../b": MINE}}, "may hold only letters"),
        ({"cohorts": {"x": {"layers": MINE["layers"]}}}, "cohorts.x.clinical: this key is needed"),
        (
            {"cohorts": {"x": MINE | {"layers": {"r": {"kind": "cnv", "pth": "a"}}}}},
            "x.layers.r.pth: unknown key. Did you mean 'path'",
        ),
        ({"cohorts": {"x": MINE | {"layers": {"r": {"kind": "cnv"}}}}}, "either `path` or `xena`"),
        ({"cohorts": {"x": MINE | {"clinical": {"xena": {"hub": "tgca", "dataset": "a"}}}}}, "no hub 'tgca'"),
        ({"cohorts": {"x": MINE | {"clinical": {"xena": {"hub": "tcga", "dataset": "../a"}}}}}, "xena.dataset"),
        ({"cohorts": {"x": MINE | {"clinical": {"path": "a", "covariates": "OS"}}}}, "cannot be a covariate"),
        ({"cohorts": None}, "cohorts: expected"),
    ],
)
def test_mistakes_are_named_with_their_path(change, message):
    with pytest.raises(UserError, match=message):
        load_config({"cohorts": {"mine": MINE}} | change)


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert load_config(yaml.safe_load(path.read_text())).selected
