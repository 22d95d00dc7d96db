# A cohort that has results of other inputs or settings must pass `omistrat check` before any of them is invalidated.
# This file is included last, because what is out of date depends on all other rules.

PREFLIGHT_COHORTS = RULES.prepare_run()

if PREFLIGHT_COHORTS:

    rule preflight:
        input:
            unpack(RULES.get_preflight_inputs),
        output:
            trigger=RULES.triggers.get_path("{cohort}"),
        log:
            f"{COHORT}/logs/preflight.log",
        benchmark:
            f"{COHORT}/benchmarks/preflight.tsv"
        wildcard_constraints:
            cohort="|".join(map(re.escape, PREFLIGHT_COHORTS)),
        priority: FIRST
        conda:
            "../envs/jobs.yaml"
        threads: REQUESTS.two_if_large
        resources:
            **REQUESTS.needs(1250, input_mb=1, studies=15),
        params:
            **RULES.declare_preflight_params(),
        shell:
            COMMAND
