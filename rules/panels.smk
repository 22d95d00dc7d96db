# Choosing a marker panel, and scoring the whole procedure on held-out patients.


rule folds:
    input:
        RULES.reads(
            "folds",
            INPUTS.given_folds,
            INPUTS.per_layer(matrices=PATHS.matrix),
            clinical=PATHS.clinical,
        ),
    output:
        folds=PATHS.folds,
        table=f"{COHORT}/work/folds.tsv",
        linked_clinical=PATHS.linked_clinical,
        duplicates=f"{COHORT}/panels/duplicate_samples.tsv",
    log:
        f"{COHORT}/logs/folds.log",
    benchmark:
        f"{COHORT}/benchmarks/folds.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(550, patients=0.2),
    params:
        **RULES.runs(
            "folds",
            lambda cohort, wildcards: {
                "kinds": cohort.kinds,
                "count": cohort.panels.folds,
                "repeats": cohort.panels.repeats,
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND


rule fold_filter:
    input:
        RULES.reads(
            "fold_filter",
            matrix=PATHS.matrix,
            features=PATHS.features,
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
        ),
    output:
        preprocessing=PATHS.fold_preprocessing,
    log:
        f"{COHORT}/logs/fold_filter/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/fold_filter/{{layer}}.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: REQUESTS.two_if_large
    resources:
        **REQUESTS.needs(800, features=60, patients=0.02),
    params:
        **RULES.runs(
            "fold_filter",
            lambda cohort, wildcards: {
                "settings": cohort.layer_filters[wildcards.layer],
                "cap": cohort.panels.max_features,
            },
        ),
    shell:
        COMMAND


rule vote:
    input:
        RULES.reads(
            "vote",
            INPUTS.per_layer(matrices=PATHS.matrix, preprocessing=PATHS.fold_preprocessing),
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
        ),
    output:
        ballots=PATHS.ballots,
    log:
        f"{COHORT}/logs/vote/{{batch}}.log",
    benchmark:
        f"{COHORT}/benchmarks/vote/{{batch}}.tsv"
    priority: FILLER
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, estimates.vote_seconds, cells=18, forest_cells=14),
    params:
        **RULES.runs(
            "vote",
            lambda cohort, wildcards: {
                "settings": cohort.panels.voting,
                "schemes": cohort.panels.schemes,
                "seed": cohort.seed,
                "batches": cohort.jobs.vote,
            },
        ),
    shell:
        COMMAND


rule panel:
    input:
        RULES.reads(
            "panel",
            INPUTS.per_layer(matrices=PATHS.matrix, preprocessing=PATHS.fold_preprocessing),
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
            ballots=INPUTS.ballots_of_panel,
        ),
    output:
        **{f"results:{part}": f"{COHORT}/work/panel/{{batch}}.{part}.parquet" for part in layout.FOLD_RESULTS},
    log:
        f"{COHORT}/logs/panel/{{batch}}.log",
    benchmark:
        f"{COHORT}/benchmarks/panel/{{batch}}.tsv"
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, estimates.panel_seconds, cells=22, forest_cells=20),
    params:
        **RULES.runs(
            "panel",
            lambda cohort, wildcards: {
                "voting": cohort.panels.voting,
                "selection": cohort.panels.selection,
                "seed": cohort.seed,
                "batches": cohort.jobs.panel,
            },
        ),
    shell:
        COMMAND


rule final_panel:
    input:
        RULES.reads(
            "final_panel",
            INPUTS.per_layer(matrices=PATHS.matrix, preprocessing=PATHS.fold_preprocessing),
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
            ballots=INPUTS.ballots_of_panel,
        ),
    output:
        candidates=f"{COHORT}/work/final_panel/candidates.parquet",
        models=directory(PATHS.risk_models),
    log:
        f"{COHORT}/logs/final_panel.log",
    benchmark:
        f"{COHORT}/benchmarks/final_panel.tsv"
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, estimates.final_panel_seconds, cells=22, forest_cells=20),
    params:
        **RULES.runs(
            "final_panel",
            lambda cohort, wildcards: {
                "voting": cohort.panels.voting,
                "selection": cohort.panels.selection,
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND


rule extra_repeats:
    input:
        RULES.reads(
            "extra_repeats",
            INPUTS.fold_results,
            INPUTS.per_layer(matrices=PATHS.matrix, features=PATHS.features),
            clinical=PATHS.linked_clinical,
            folds=PATHS.folds,
        ),
    output:
        **{f"all_results:{part}": PATHS.get_fold_results(part) for part in layout.FOLD_RESULTS},
        all_folds=PATHS.get_fold_results("folds"),
        table=f"{COHORT}/panels/folds.tsv",
    log:
        f"{COHORT}/logs/extra_repeats.log",
    benchmark:
        f"{COHORT}/benchmarks/extra_repeats.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 2
    resources:
        **REQUESTS.needs(800, estimates.estimate_extra_repeats_seconds, cells=36, forest_cells=40, features=150),
    params:
        **RULES.runs(
            "extra_repeats",
            lambda cohort, wildcards: {
                "filters": cohort.layer_filters,
                "cap": cohort.panels.max_features,
                "fold_count": cohort.panels.folds,
                "max_repeats": cohort.panels.max_repeats,
                "has_folds_file": bool(cohort.folds),
                "voting": cohort.panels.voting,
                "selection": cohort.panels.selection,
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND


rule evaluate:
    input:
        RULES.reads(
            "evaluate",
            INPUTS.signatures,
            INPUTS.per_layer(matrices=PATHS.matrix, names=INPUTS.names),
            **{f"results:{part}": PATHS.get_fold_results(part) for part in layout.FOLD_RESULTS},
            clinical=PATHS.linked_clinical,
            folds=PATHS.get_fold_results("folds"),
        ),
    output:
        **{f"tables:{name}": f"{COHORT}/panels/{name}.tsv" for name in layout.PERFORMANCE_TABLES},
        left_out=f"{COHORT}/work/left_out.parquet",
    log:
        f"{COHORT}/logs/evaluate.log",
    benchmark:
        f"{COHORT}/benchmarks/evaluate.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(600, patients=0.05, features=150),
    params:
        **RULES.runs(
            "evaluate",
            lambda cohort, wildcards: {
                "kinds": cohort.kinds,
                "horizons": cohort.panels.horizons,
                "has_folds_file": bool(cohort.folds),
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND


rule subgroups:
    input:
        RULES.reads(
            "subgroups",
            predictions=f"{COHORT}/panels/predictions.tsv",
            assignments=PATHS.assignments,
            clinical=PATHS.linked_clinical,
        ),
    output:
        subgroups=f"{COHORT}/panels/subgroups.tsv",
    log:
        f"{COHORT}/logs/subgroups.log",
    benchmark:
        f"{COHORT}/benchmarks/subgroups.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, patients=0.05),
    params:
        **RULES.runs("subgroups", lambda cohort, wildcards: {"seed": cohort.seed}),
    shell:
        COMMAND


rule markers:
    input:
        RULES.reads(
            "markers",
            INPUTS.per_layer(matrices=PATHS.matrix, names=INPUTS.names, preprocessing=PATHS.fold_preprocessing),
            picks=PATHS.get_fold_results("picks"),
            candidates=f"{COHORT}/work/final_panel/candidates.parquet",
            models=PATHS.risk_models,
            clinical=PATHS.linked_clinical,
        ),
    output:
        votes=f"{COHORT}/panels/votes.tsv",
        panel=f"{COHORT}/panels/panel.tsv",
        fold_panels=f"{COHORT}/panels/fold_panels.tsv",
        curves=f"{COHORT}/panels/marker_curves.tsv",
        age_curves=f"{COHORT}/panels/age_curves.tsv",
        equation=f"{COHORT}/panels/equation.tsv",
        baseline=f"{COHORT}/panels/baseline.tsv",
        batch_shifts=f"{COHORT}/panels/batch_shifts.tsv",
        described=f"{COHORT}/work/candidates.parquet",
    log:
        f"{COHORT}/logs/markers.log",
    benchmark:
        f"{COHORT}/benchmarks/markers.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(550, features=100),
    params:
        **RULES.runs(
            "markers",
            lambda cohort, wildcards: {
                "kinds": cohort.kinds,
                "filters": cohort.layer_filters,
                "horizons": cohort.panels.horizons,
            },
        ),
    shell:
        COMMAND
