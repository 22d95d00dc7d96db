"""From a folder of files to a config that has been tried on them."""

import re
from contextlib import chdir
from pathlib import Path

import yaml

from omistrat.commands.drafting.draft import Draft, draft_cohort
from omistrat.commands.drafting.inventory import take_inventory
from omistrat.commands.drafting.recognition import recognise
from omistrat.commands.drafting.writing import config_text
from omistrat.config.loading import load_config
from omistrat.data.matching import match_cohort, require_enough
from omistrat.data.sources import CohortSources
from omistrat.errors import UserError

LISTED_PROBLEMS = 8


def config_from_files(source: Path, project: Path) -> str:
    if not source.exists():
        raise UserError(f"{source}: no such folder.")
    inventory = take_inventory(source, project)
    drafts = {_cohort_name(study): Draft({"cbioportal": study}) for study in inventory.studies}
    others = draft_cohort(recognise([*inventory.patterns, *inventory.files]))
    unused = [*inventory.unreadable, *others.unused]
    if others.cohort["layers"]:
        drafts.setdefault(_cohort_name(source), others)
    if not drafts:
        raise UserError("\n".join([f"{source}: found no layer of measurements in it.", *unused[:LISTED_PROBLEMS]]))
    for name, draft in drafts.items():
        _try_out(name, draft, project)
    return config_text(drafts, unused, project)


def _cohort_name(path: Path) -> str:
    stem = path.resolve().name.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-") or "mine"


def _try_out(name: str, draft: Draft, project: Path) -> None:
    """Matches the files as `check` would. What stops that becomes a question."""
    raw = yaml.safe_load(config_text({name: draft}, [], project))
    try:
        with chdir(project):
            config = load_config(raw)
            cohort = config.cohorts[name]
            if cohort.cbioportal and cohort.clinical:
                files = ", ".join(f"{layer} ({Path(str(given.path)).name})" for layer, given in cohort.layers.items())
                endpoint, covariates = cohort.clinical.event or "none", ", ".join(cohort.clinical.covariates) or "none"
                draft.say("cbioportal", f"Layers: {files}. Endpoint: {endpoint}. Covariates: {covariates}.")
            require_enough(matched := match_cohort(CohortSources.of(config, name)), cohort.panels.enabled)
    except UserError as error:
        draft.ask("", f"this has to be settled first: {error}")
    else:
        draft.say("", "\n".join(map(str.strip, matched.overview().splitlines())))
