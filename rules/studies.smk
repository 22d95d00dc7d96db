# Several studies: reading and pooling them, reviewing batches, and testing the results in each study.


rule read_study:
    input:
        RULES.reads(
            "read_study",
            INPUTS.study_files,
        ),
    output:
        folder=directory(PATHS.study),
    log:
        f"{COHORT}/logs/read_study/{{study}}.log",
    benchmark:
        f"{COHORT}/benchmarks/read_study/{{study}}.tsv"
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: REQUESTS.two_if_large
    resources:
        **REQUESTS.needs(700, input_mb=1),
    params:
        **RULES.runs("read_study", INPUTS.study_settings),
    shell:
        COMMAND


# One rule for each cohort, because their layers differ.
for name, cohort in RULES.config.cohorts.items():
    if cohort.studies:

        rule:
            name:
                f"pool_{name}"
            input:
                RULES.reads(
                    "pool",
                    INPUTS.pooled_studies,
                    INPUTS.studies_to_match,
                ),
            output:
                **PATHS.layer_files(cohort.kinds),
                table=PATHS.clinical,
                sheet=f"{COHORT}/data/samples.tsv",
                matched=f"{COHORT}/work/matched.parquet",
                overview=f"{COHORT}/data/studies.tsv",
                duplicates=f"{COHORT}/data/duplicates.tsv",
            log:
                f"{COHORT}/logs/pool.log",
            benchmark:
                f"{COHORT}/benchmarks/pool.tsv"
            wildcard_constraints:
                cohort=re.escape(name),
            priority: USUAL
            group:
                PREPARE
            conda:
                "../envs/jobs.yaml"
            threads: 1
            resources:
                **REQUESTS.needs(900, studies=15),
            params:
                **RULES.runs(
                    "pool", lambda cohort, wildcards: {"kinds": cohort.kinds, "needs_events": cohort.panels.enabled}
                ),
            shell:
                COMMAND


rule batches:
    input:
        RULES.reads(
            "batches",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore, names=INPUTS.names, summaries=PATHS.read),
            quality=PATHS.quality,
            clinical=PATHS.clinical,
        ),
    output:
        batches=f"{COHORT}/data/batches.tsv",
        views=f"{COHORT}/data/batch_views.tsv",
    log:
        f"{COHORT}/logs/batches.log",
    benchmark:
        f"{COHORT}/benchmarks/batches.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(550, features=300, patients=0.05),
    params:
        **RULES.runs("batches"),
    shell:
        COMMAND


rule check_validation:
    input:
        RULES.reads(
            "check_validation",
            INPUTS.validation_studies,
            clinical=PATHS.clinical,
        ),
    output:
        marker=f"{COHORT}/work/check_validation.done",
    log:
        f"{COHORT}/logs/check_validation.log",
    benchmark:
        f"{COHORT}/benchmarks/check_validation.tsv"
    priority: FIRST
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500),
    params:
        **RULES.runs("check_validation", lambda cohort, wildcards: {"has_panels": cohort.panels.enabled}),
    shell:
        COMMAND


rule validate:
    input:
        RULES.reads(
            "validate",
            INPUTS.validation_studies,
            INPUTS.signatures,
            INPUTS.per_layer(matrices=PATHS.matrix, names=INPUTS.names, summaries=PATHS.read),
            model=f"{COHORT}/model/model.json",
            after=f"{COHORT}/work/check_validation.done",
            clinical=PATHS.clinical,
        ),
    output:
        **{f"tables:{name}": f"{COHORT}/validation/{name}.tsv" for name in layout.OF_VALIDATION},
        **{f"shared:{name}": PATHS.validated(name) for name in layout.BESIDE_POOLED},
    log:
        f"{COHORT}/logs/validate.log",
    benchmark:
        f"{COHORT}/benchmarks/validate.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(1250, features=650, cells=8),
    params:
        **RULES.runs(
            "validate",
            lambda cohort, wildcards: {
                "kinds": cohort.kinds,
                "horizons": cohort.panels.horizons,
                "seed": cohort.seed,
                "standardise": {name: study.standardise for name, study in cohort.validation.items()},
            },
        ),
    shell:
        COMMAND


rule replication:
    input:
        RULES.reads(
            "replication",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore),
            INPUTS.validated("replication", "study_hazards"),
            quality=PATHS.quality,
            assignments=PATHS.assignments,
            clinical=PATHS.clinical,
        ),
    output:
        replication=f"{COHORT}/subtypes/replication.tsv",
        study_hazards=f"{COHORT}/subtypes/study_hazards.tsv",
    log:
        f"{COHORT}/logs/replication.log",
    benchmark:
        f"{COHORT}/benchmarks/replication.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(600, features=100, patients=0.1),
    params:
        **RULES.runs("replication"),
    shell:
        COMMAND


rule studies:
    input:
        RULES.reads(
            "studies",
            INPUTS.per_layer(matrices=PATHS.matrix, names=INPUTS.names),
            INPUTS.validated("studies", "marker_studies"),
            left_out=f"{COHORT}/work/left_out.parquet",
            panel=f"{COHORT}/panels/panel.tsv",
            performance=f"{COHORT}/panels/performance.tsv",
            clinical=PATHS.clinical,
        ),
    output:
        studies=f"{COHORT}/panels/studies.tsv",
        marker_studies=f"{COHORT}/panels/marker_studies.tsv",
    log:
        f"{COHORT}/logs/studies.log",
    benchmark:
        f"{COHORT}/benchmarks/studies.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, features=100),
    params:
        **RULES.runs("studies"),
    shell:
        COMMAND
