# From input files to stored layers, their filters and their scaling.


rule check:
    input:
        RULES.reads(
            "check",
            INPUTS.to_match,
        ),
    output:
        table=PATHS.clinical,
        sheet=f"{COHORT}/data/samples.tsv",
        matched=f"{COHORT}/work/matched.parquet",
    log:
        f"{COHORT}/logs/check.log",
    benchmark:
        f"{COHORT}/benchmarks/check.tsv"
    wildcard_constraints:
        cohort=RULES.unpooled,
    priority: USUAL
    localrule: True
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(600),
    params:
        **RULES.runs(
            "check",
            lambda cohort, wildcards: {
                "readings": {
                    name: cohort.reading(name).model_dump(include={"kind", "id", "column"}) for name in cohort.kinds
                },
                "matching": cohort.matching,
                "needs_events": cohort.panels.enabled,
            },
        ),
    shell:
        COMMAND


rule read:
    input:
        RULES.reads(
            "read",
            INPUTS.to_read,
            samples=f"{COHORT}/data/samples.tsv",
            clinical=PATHS.clinical,
        ),
    output:
        matrix=PATHS.matrix,
        summary=PATHS.read,
        annotation=PATHS.annotation,
    log:
        f"{COHORT}/logs/read/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/read/{{layer}}.tsv"
    wildcard_constraints:
        cohort=RULES.unpooled,
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: REQUESTS.two_if_large
    resources:
        **REQUESTS.needs(600, input_mb=0.2, patients=0.04),
    params:
        **RULES.runs("read", lambda cohort, wildcards: {"reading": cohort.reading(wildcards.layer)}),
    shell:
        COMMAND


rule features:
    input:
        RULES.reads(
            "features",
            INPUTS.of_layer(probe_map="probe_map", keep_features="keep_features", drop_features="drop_features"),
            INPUTS.studies_to_match,
            matrix=PATHS.matrix,
            annotation=PATHS.annotation,
        ),
    output:
        features=PATHS.features,
    log:
        f"{COHORT}/logs/features/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/features/{{layer}}.tsv"
    wildcard_constraints:
        cohort=RULES.unpooled,
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(400, features=600),
    params:
        **RULES.runs("features", lambda cohort, wildcards: {"kinds": cohort.kinds}),
    shell:
        COMMAND


rule names:
    input:
        RULES.reads(
            "names",
            features=PATHS.features,
            mirna_names=lambda wildcards: INPUTS.annotation_files(wildcards.cohort)["mirna_names"],
        ),
    output:
        names=PATHS.names,
    log:
        f"{COHORT}/logs/names/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/names/{{layer}}.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(400),
    params:
        **RULES.runs("names"),
    shell:
        COMMAND


rule quality:
    input:
        RULES.reads(
            "quality",
            INPUTS.per_layer(matrices=PATHS.matrix),
            clinical=PATHS.clinical,
        ),
    output:
        quality=PATHS.quality,
    log:
        f"{COHORT}/logs/quality.log",
    benchmark:
        f"{COHORT}/benchmarks/quality.tsv"
    priority: FIRST
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(400, patients=0.03),
    params:
        **RULES.runs(
            "quality",
            lambda cohort, wildcards: {
                "filters": cohort.layer_filters,
                "min_layers": cohort.least_layers,
            },
        ),
    shell:
        COMMAND


rule filter:
    input:
        RULES.reads(
            "filter",
            matrix=PATHS.matrix,
            features=PATHS.features,
            quality=PATHS.quality,
        ),
    output:
        mask=PATHS.mask,
        zscore=PATHS.zscore,
    log:
        f"{COHORT}/logs/filter/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/filter/{{layer}}.tsv"
    priority: FIRST
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, features=100),
    params:
        **RULES.runs(
            "filter",
            lambda cohort, wildcards: {
                "settings": cohort.layer_filters[wildcards.layer],
                "keep_sex_chromosomes": cohort.subtypes.keep_sex_chromosomes,
            },
        ),
    shell:
        COMMAND


rule patients:
    input:
        RULES.reads(
            "patients",
            INPUTS.per_layer(masks=PATHS.mask, names=INPUTS.names, summaries=PATHS.read),
            INPUTS.if_panels(folds=PATHS.folds),
            matched=f"{COHORT}/work/matched.parquet",
            clinical=PATHS.clinical,
            quality=PATHS.quality,
        ),
    output:
        patients=f"{COHORT}/data/patients.tsv",
        layers=f"{COHORT}/data/layers.tsv",
    log:
        f"{COHORT}/logs/patients.log",
    benchmark:
        f"{COHORT}/benchmarks/patients.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(400, features=40),
    params:
        **RULES.runs("patients"),
    shell:
        COMMAND
