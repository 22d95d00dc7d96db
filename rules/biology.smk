# Targets, diseases and enriched gene sets.


rule enrich_panel:
    input:
        RULES.reads(
            "enrich_panel",
            INPUTS.per_layer(masks=PATHS.mask, names=INPUTS.names),
            INPUTS.annotation,
            candidates=f"{COHORT}/work/candidates.parquet",
        ),
    output:
        terms=f"{COHORT}/work/panel_terms.parquet",
        targets=f"{COHORT}/biology/mirna_targets.tsv",
        diseases=f"{COHORT}/biology/mirna_diseases.tsv",
        reach=f"{COHORT}/work/reach.parquet",
    log:
        f"{COHORT}/logs/enrich_panel.log",
    benchmark:
        f"{COHORT}/benchmarks/enrich_panel.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, input_mb=30),
    params:
        **RULES.runs("enrich_panel", lambda cohort, wildcards: {"kinds": cohort.kinds, "settings": cohort.biology}),
    shell:
        COMMAND


rule enrichment:
    input:
        RULES.reads(
            "enrichment",
            INPUTS.annotation,
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore, names=INPUTS.names),
            INPUTS.if_panels(panel_terms=f"{COHORT}/work/panel_terms.parquet"),
            quality=PATHS.quality,
            assignments=PATHS.assignments,
            statistics=f"{COHORT}/subtypes/statistics.parquet",
        ),
    output:
        enrichment=f"{COHORT}/biology/enrichment.tsv",
    log:
        f"{COHORT}/logs/enrichment.log",
    benchmark:
        f"{COHORT}/benchmarks/enrichment.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(800, features=400, patients=0.3),
    params:
        **RULES.runs(
            "enrichment",
            lambda cohort, wildcards: {"kinds": cohort.kinds, "settings": cohort.biology, "seed": cohort.seed},
        ),
    shell:
        COMMAND
