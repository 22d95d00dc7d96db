# Finding subtypes and explaining them.


rule row_space:
    input:
        RULES.reads(
            "row_space",
            matrix=PATHS.matrix,
            zscore=PATHS.zscore,
            quality=PATHS.quality,
        ),
    output:
        space=PATHS.space,
    log:
        f"{COHORT}/logs/row_space/{{layer}}.log",
    benchmark:
        f"{COHORT}/benchmarks/row_space/{{layer}}.tsv"
    priority: FIRST
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: REQUESTS.two_if_large
    resources:
        **REQUESTS.needs(500, features=30, patients=0.05),
    params:
        **RULES.runs("row_space"),
    shell:
        COMMAND


rule graph:
    input:
        RULES.reads(
            "graph",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore, features=PATHS.features),
            INPUTS.graph_edges,
            quality=PATHS.quality,
        ),
    output:
        network=directory(PATHS.graph_network),
        space=PATHS.graph_space,
    log:
        f"{COHORT}/logs/graph.log",
    benchmark:
        f"{COHORT}/benchmarks/graph.tsv"
    priority: USUAL
    group:
        PREPARE
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(1250, features=60, patients=0.25),
    params:
        **RULES.runs("graph", lambda cohort, wildcards: {"settings": cohort.subtypes.graph, "seed": cohort.seed}),
    shell:
        COMMAND


rule train_vae:
    input:
        RULES.reads(
            "train_vae",
            INPUTS.vae_spaces,
        ),
    output:
        members=PATHS.members,
    log:
        f"{COHORT}/logs/train_vae/{{batch}}.log",
    benchmark:
        f"{COHORT}/benchmarks/train_vae/{{batch}}.tsv"
    priority: FIRST
    group:
        RULES.with_training
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(1000, estimates.train_seconds, gpu=True, input_mb=20, patients=0.02),
    params:
        **RULES.runs(
            "train_vae",
            lambda cohort, wildcards: {
                "settings": cohort.subtypes.vae,
                "seed": cohort.seed,
                "batches": batches(cohort, "train_vae"),
            },
        ),
    shell:
        COMMAND


rule cluster:
    input:
        RULES.reads(
            "cluster",
            INPUTS.per_layer(spaces=PATHS.space),
            members=INPUTS.per_batch("train_vae", PATHS.members),
        ),
    output:
        assignments=PATHS.assignments,
        every_k=f"{COHORT}/subtypes/assignments_by_k.tsv",
        scores=f"{COHORT}/subtypes/k_scores.tsv",
        latent=f"{COHORT}/subtypes/latent.tsv",
        boundaries=f"{COHORT}/subtypes/boundaries.tsv",
        gaps=f"{COHORT}/subtypes/gaps.tsv",
        variance=f"{COHORT}/subtypes/variance.tsv",
        choice=f"{COHORT}/work/cluster.json",
    log:
        f"{COHORT}/logs/cluster.log",
    benchmark:
        f"{COHORT}/benchmarks/cluster.tsv"
    priority: FIRST
    group:
        RULES.with_training
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, estimates.cluster_seconds, joins_training=RULES.with_training, patients=0.2),
    params:
        **RULES.runs(
            "cluster",
            lambda cohort, wildcards: {
                "settings": cohort.subtypes.model_dump(include=set(Clustering.model_fields)),
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND


rule describe:
    input:
        RULES.reads(
            "describe",
            INPUTS.per_layer(matrices=PATHS.matrix, summaries=PATHS.read),
            assignments=PATHS.assignments,
            latent=f"{COHORT}/subtypes/latent.tsv",
            choice=f"{COHORT}/work/cluster.json",
            clinical=PATHS.clinical,
            quality=PATHS.quality,
        ),
    output:
        summary=f"{COHORT}/subtypes/summary.json",
        characteristics=f"{COHORT}/subtypes/characteristics.tsv",
        associations=f"{COHORT}/subtypes/associations.tsv",
        survival=f"{COHORT}/subtypes/survival.tsv",
        hazards=f"{COHORT}/subtypes/hazards.tsv",
        prognosis=f"{COHORT}/subtypes/prognosis.tsv",
    log:
        f"{COHORT}/logs/describe.log",
    benchmark:
        f"{COHORT}/benchmarks/describe.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(700),
    params:
        **RULES.runs("describe", lambda cohort, wildcards: {"kinds": cohort.kinds, "seed": cohort.seed}),
    shell:
        COMMAND


rule smd:
    input:
        RULES.reads(
            "smd",
            INPUTS.per_layer(
                matrices=PATHS.matrix, zscores=PATHS.zscore, masks=PATHS.mask, names=INPUTS.names, summaries=PATHS.read
            ),
            quality=PATHS.quality,
            assignments=PATHS.assignments,
        ),
    output:
        leading=f"{COHORT}/subtypes/leading.tsv",
        every_feature=f"{COHORT}/work/every_feature.parquet",
        signatures=f"{COHORT}/subtypes/signatures.tsv",
        statistics=f"{COHORT}/subtypes/statistics.parquet",
        heatmap=f"{COHORT}/subtypes/heatmap.tsv",
    log:
        f"{COHORT}/logs/smd.log",
    benchmark:
        f"{COHORT}/benchmarks/smd.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, features=450, patients=0.02),
    params:
        **RULES.runs("smd", lambda cohort, wildcards: {"kinds": cohort.kinds}),
    shell:
        COMMAND


rule mutations:
    input:
        RULES.reads(
            "mutations",
            INPUTS.per_layer(matrices=PATHS.matrix, names=INPUTS.names),
            quality=PATHS.quality,
            assignments=PATHS.assignments,
        ),
    output:
        tests=f"{COHORT}/subtypes/mutations.tsv",
        oncoprint=f"{COHORT}/subtypes/oncoprint.tsv",
    log:
        f"{COHORT}/logs/mutations.log",
    benchmark:
        f"{COHORT}/benchmarks/mutations.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, lambda size: size.patients / 10, patients=0.1),
    params:
        **RULES.runs("mutations", lambda cohort, wildcards: {"filters": cohort.mutation_filters}),
    shell:
        COMMAND


rule attribute:
    input:
        RULES.reads(
            "attribute",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore),
            INPUTS.vae_spaces,
            members=INPUTS.per_batch("train_vae", PATHS.members),
            quality=PATHS.quality,
        ),
    output:
        ranking=PATHS.ranking,
    log:
        f"{COHORT}/logs/attribute.log",
    benchmark:
        f"{COHORT}/benchmarks/attribute.tsv"
    priority: FIRST
    group:
        RULES.with_training
    conda:
        "../envs/jobs.yaml"
    threads: REQUESTS.two_if_large
    resources:
        **REQUESTS.needs(400, joins_training=RULES.with_training, features=220, patients=0.04),
    params:
        **RULES.runs("attribute", lambda cohort, wildcards: {"settings": cohort.subtypes.vae}),
    shell:
        COMMAND


rule pfi:
    input:
        RULES.reads(
            "pfi",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore, names=INPUTS.names),
            quality=PATHS.quality,
            ranking=PATHS.ranking,
            assignments=PATHS.assignments,
            clinical=PATHS.clinical,
        ),
    output:
        scores=f"{COHORT}/work/pfi/{{batch}}.scores.parquet",
        importances=f"{COHORT}/work/pfi/{{batch}}.importances.parquet",
    log:
        f"{COHORT}/logs/pfi/{{batch}}.log",
    benchmark:
        f"{COHORT}/benchmarks/pfi/{{batch}}.tsv"
    priority: FIRST
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(700, estimates.pfi_seconds, features=150),
    params:
        **RULES.runs(
            "pfi",
            lambda cohort, wildcards: {
                "settings": cohort.subtypes.pfi,
                "seed": cohort.seed,
                "batches": cohort.jobs.pfi,
            },
        ),
    shell:
        COMMAND


rule pfi_summary:
    input:
        RULES.reads(
            "pfi_summary",
            INPUTS.per_layer(names=INPUTS.names),
            scores=INPUTS.per_batch("pfi", f"{COHORT}/work/pfi/{{batch}}.scores.parquet"),
            importances=INPUTS.per_batch("pfi", f"{COHORT}/work/pfi/{{batch}}.importances.parquet"),
            ranking=PATHS.ranking,
            assignments=PATHS.assignments,
            clinical=PATHS.clinical,
        ),
    output:
        pfi=f"{COHORT}/subtypes/pfi.tsv",
        features=f"{COHORT}/subtypes/pfi_features.tsv",
        contributions=f"{COHORT}/subtypes/contributions.tsv",
    log:
        f"{COHORT}/logs/pfi_summary.log",
    benchmark:
        f"{COHORT}/benchmarks/pfi_summary.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500, features=150),
    params:
        **RULES.runs("pfi_summary"),
    shell:
        COMMAND


rule ablation:
    input:
        RULES.reads(
            "ablation",
            INPUTS.per_layer(spaces=PATHS.space),
            graph=PATHS.graph_space,
            assignments=PATHS.assignments,
            clinical=PATHS.clinical,
        ),
    output:
        scores=f"{COHORT}/subtypes/ablation.tsv",
        labels=f"{COHORT}/subtypes/ablation_assignments.tsv",
        concordance=f"{COHORT}/subtypes/layer_concordance.tsv",
    log:
        f"{COHORT}/logs/ablation.log",
    benchmark:
        f"{COHORT}/benchmarks/ablation.tsv"
    priority: USUAL
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(1300, estimates.ablation_seconds, input_mb=20, patients=0.15),
    params:
        **RULES.runs(
            "ablation",
            lambda cohort, wildcards: {
                "vae": cohort.subtypes.vae,
                "method": cohort.subtypes.method,
                "seed": cohort.seed,
            },
        ),
    shell:
        COMMAND
