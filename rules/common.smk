# The config, and the names that the rules share. The logic behind them is in `omistrat.workflow`.

import os
import re
import sys

import snakemake
from snakemake.utils import min_version

min_version("9.27")

ROOT = os.path.dirname(str(workflow.current_basedir))
# A clone runs its own copy of the package, whether or not another is installed.
sys.path.insert(0, os.path.join(ROOT, "workflow_scripts"))

from omistrat.config.locations import simulated_files
from omistrat.settings import Clustering
from omistrat.workflow import layout
from omistrat.workflow import resources as estimates
from omistrat.workflow.inputs import batches
from omistrat.workflow.rules import COMMAND, Rules

# Snakemake merges config files, so the default cohorts are loaded only when the user names none.
if "cohorts" not in config:

    configfile: os.path.join(ROOT, "config", "config.yaml")


RULES = Rules(config, workflow, is_module=ROOT != str(workflow.basedir))
PATHS, INPUTS, REQUESTS = RULES.paths, RULES.inputs, RULES.requests
COHORT = PATHS.cohort

# The chain from the filters to `pfi` is the longest, and voting's many like jobs fill the cores that it leaves idle.
# None is negative, because Snakemake would rather leave a core idle than run such a job.
FIRST, USUAL, FILLER = 2, 1, 0
# On a cluster, the small jobs before and after the fits each go as one submission.
PREPARE, FINISH = RULES.group("prepare"), RULES.group("finish")


wildcard_constraints:
    **RULES.wildcards,
