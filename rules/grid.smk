# PRISM's grids of other recipes, which are reported and never choose the panel.


rule grid:
    input:
        RULES.reads(
            "grid",
            INPUTS.per_layer(matrices=PATHS.matrix, preprocessing=PATHS.fold_preprocessing),
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
            ballots=INPUTS.per_batch("vote", PATHS.ballots),
        ),
    output:
        cells=f"{COHORT}/work/grid/{{batch}}.cells.parquet",
        picks=f"{COHORT}/work/grid/{{batch}}.picks.parquet",
    log:
        f"{COHORT}/logs/grid/{{batch}}.log",
    benchmark:
        f"{COHORT}/benchmarks/grid/{{batch}}.tsv"
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(600, estimates.grid_seconds, cells=20, forest_cells=50),
    params:
        **RULES.runs(
            "grid",
            lambda cohort, wildcards: {
                "voting": cohort.panels.voting,
                "selection": cohort.panels.selection,
                "seed": cohort.seed,
                "elimination": cohort.panels.elimination,
                "batches": cohort.jobs.grid,
            },
        ),
    shell:
        COMMAND


rule grid_summary:
    input:
        RULES.reads(
            "grid_summary",
            INPUTS.per_layer(names=INPUTS.names),
            cells=INPUTS.per_batch("grid", f"{COHORT}/work/grid/{{batch}}.cells.parquet"),
            picks=INPUTS.per_batch("grid", f"{COHORT}/work/grid/{{batch}}.picks.parquet"),
            clinical=PATHS.linked_clinical,
        ),
    output:
        grid=f"{COHORT}/panels/grid.tsv",
        panels=f"{COHORT}/panels/grid_panels.tsv",
    log:
        f"{COHORT}/logs/grid_summary.log",
    benchmark:
        f"{COHORT}/benchmarks/grid_summary.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(600, input_mb=15, features=100),
    params:
        **RULES.runs("grid_summary", lambda cohort, wildcards: {"seed": cohort.seed}),
    shell:
        COMMAND
