"""When a cohort must pass `omistrat check` before its results are invalidated, and what the `preflight` job is told.

A fingerprint covers all that `check` reads. One that has passed, or that a finished run had, needs no second check.
"""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from omistrat import __version__
from omistrat.config.locations import files_with_studies
from omistrat.config.run import Config
from omistrat.workflow.invalidation import Invalidation
from omistrat.workflow.ledger import HIDDEN
from omistrat.workflow.plan import Plan

UNCHECKED_KEYS = {"effort", "seed", "jobs", "subtypes", "panels", "biology", "report"}
"""A cohort's keys that `check` does not read, apart from `CHECKED_PANEL_KEYS`."""
CHECKED_PANEL_KEYS = {"enabled", "compare"}


class PreflightRequest(BaseModel):
    """Written by the run that holds the lock, and deleted by the `preflight` job when the check has passed."""

    config: dict[str, Any]
    """As the user gave it."""
    fingerprint: str
    invalidations: list[Invalidation]


def get_request_path(cohort_directory: Path) -> Path:
    return cohort_directory / HIDDEN / "preflight.json"


def list_checked_files(config: Config, cohort: str) -> dict[str, str]:
    """Return the paths or patterns that `check` reads, by role."""
    settings = config.cohorts[cohort]
    panel_files = {"folds": settings.folds} | {
        f"signature:{name}": path for name, path in settings.panels.compare.items()
    }
    return files_with_studies(config, cohort) | {
        role: os.path.normpath(Path(path).expanduser())
        for role, path in panel_files.items()
        if path and settings.panels.enabled
    }


def compute_fingerprint(plan: Plan, cohort: str) -> str:
    settings = plan.config.cohorts[cohort]
    checksums = {role: plan.get_checksum(path) for role, path in list_checked_files(plan.config, cohort).items()}
    checked_settings = [
        settings.model_dump(exclude=UNCHECKED_KEYS),
        settings.panels.model_dump(include=CHECKED_PANEL_KEYS),
    ]
    return sha256(to_json([__version__, checked_settings, checksums])).hexdigest()[:32]


def mark_as_checked(cohort_directory: Path, fingerprint: str) -> None:
    marker = _get_marker_path(cohort_directory, fingerprint)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()


def needs_preflight(plan: Plan, cohort: str) -> bool:
    if not plan.has_outdated_results(cohort):
        return False
    if plan.config.cohorts[cohort].simulate and not plan.is_current("simulate", {"cohort": cohort}):
        return False  # the files to check would overwrite results, so those are moved to a snapshot first
    return not _get_marker_path(plan.ledgers[cohort].folder, compute_fingerprint(plan, cohort)).exists()


def _get_marker_path(cohort_directory: Path, fingerprint: str) -> Path:
    return cohort_directory / HIDDEN / "checked" / fingerprint
