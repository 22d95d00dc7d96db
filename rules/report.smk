# What users open and keep: the saved model, the reports and the index.


rule model:
    input:
        RULES.reads(
            "model",
            INPUTS.per_layer(matrices=PATHS.matrix, zscores=PATHS.zscore, names=INPUTS.names, summaries=PATHS.read),
            INPUTS.vae_spaces,
            INPUTS.model_parts,
            members=INPUTS.per_batch("train_vae", PATHS.members),
            quality=PATHS.quality,
            assignments=PATHS.assignments,
        ),
    output:
        **{os.path.basename(file): f"{COHORT}/{file}" for file in layout.MODEL_FILES},
    log:
        f"{COHORT}/logs/model.log",
    benchmark:
        f"{COHORT}/benchmarks/model.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(1250, features=650, patients=0.03),
    params:
        **RULES.runs(
            "model",
            lambda cohort, wildcards: {
                "kinds": cohort.kinds,
                "filters": cohort.layer_filters,
                "vae": cohort.subtypes.vae,
            },
            model=f"{COHORT}/model",
        ),
    shell:
        COMMAND


rule provenance:
    input:
        RULES.reads(
            "provenance",
            INPUTS.sources,
            # It collects the records of all jobs that the report and the model come from.
            after=lambda wildcards: [
                *INPUTS.report_tables(wildcards).values(),
                *(PATHS.in_results(wildcards.cohort, file) for file in layout.MODEL_FILES),
            ],
        ),
    output:
        provenance=f"{COHORT}/provenance.json",
    log:
        f"{COHORT}/logs/provenance.log",
    benchmark:
        f"{COHORT}/benchmarks/provenance.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(300),
    params:
        **RULES.runs(
            "provenance",
            lambda cohort, wildcards: {
                "records": INPUTS.download_records(wildcards),
                "config": cohort.model_dump(exclude={"jobs"}) | {"kinds": cohort.kinds},
                "snakemake": snakemake.__version__,
            },
        ),
    shell:
        COMMAND


rule report:
    input:
        RULES.reads(
            "report",
            INPUTS.report_tables,
            features=f"{COHORT}/work/every_feature.parquet",
            summary=f"{COHORT}/subtypes/summary.json",
            provenance=f"{COHORT}/provenance.json",
        ),
    output:
        page=report(f"{COHORT}/report.html", category="{cohort}", labels={"item": "report"}),
        for_snakemake=report(
            directory(f"{COHORT}/work/figures"),
            patterns=["{figure}.svg"],
            category="{cohort}",
            labels={"item": "{figure}"},
        ),
    log:
        f"{COHORT}/logs/report.log",
    benchmark:
        f"{COHORT}/benchmarks/report.tsv"
    priority: USUAL
    group:
        FINISH
    conda:
        "../envs/jobs.yaml"
    threads: 2
    resources:
        **REQUESTS.needs(1000, features=700, patients=0.05),
    params:
        **RULES.runs("report", figures=f"{COHORT}/figures"),
    shell:
        COMMAND


rule index:
    input:
        RULES.reads(
            "index",
            after=lambda wildcards: INPUTS.of_selected("report.html"),
        ),
    output:
        page=PATHS.in_results("index.html"),
    log:
        PATHS.in_results("_logs", "index.log"),
    benchmark:
        PATHS.in_results("_logs", "index.benchmark.tsv")
    priority: USUAL
    localrule: True
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(700),
    params:
        **RULES.runs_index(folder=PATHS.in_results(layout.COMPARISON)),
    shell:
        COMMAND


# `model/` is no output, because Snakemake would empty it. It can still be asked for by its path.
for name in RULES.config.selected:

    rule:
        name:
            PATHS.in_results(name, "model")
        input:
            [PATHS.in_results(name, file) for file in layout.MODEL_FILES],
        localrule: True


onstart:
    RULES.start_run()


onsuccess:
    RULES.close_run(succeeded=True)


onerror:
    RULES.close_run(succeeded=False)
