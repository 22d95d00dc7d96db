"""Where the workflow's own files are, in a wheel or in a clone."""

from pathlib import Path

from omistrat.workflow.code_hash import PACKAGE

WORKFLOW: Path = PACKAGE / "workflow" if (PACKAGE / "workflow/Snakefile").exists() else PACKAGE.parents[1]
