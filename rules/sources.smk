# Getting the input files. That happens on the login node, so compute nodes need no network.


rule download:
    output:
        file=f"{PATHS.downloads}/xena/{{hub,[^/]+}}/{{dataset}}",
    log:
        f"{PATHS.downloads}/logs/{{hub}}/{{dataset}}.log",
    benchmark:
        f"{PATHS.downloads}/benchmarks/{{hub}}/{{dataset}}.tsv"
    priority: USUAL
    localrule: True
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(300),
    params:
        **RULES.downloads("download_xena", INPUTS.xena_download),
    shell:
        COMMAND


rule download_annotation:
    output:
        file=f"{PATHS.downloads}/annotation/{{resource}}",
    log:
        f"{PATHS.downloads}/logs/annotation/{{resource}}.log",
    benchmark:
        f"{PATHS.downloads}/benchmarks/annotation/{{resource}}.tsv"
    priority: USUAL
    localrule: True
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        **REQUESTS.needs(500),
    params:
        **RULES.downloads("download_annotation", INPUTS.annotation_download),
        tries=INPUTS.failed_tries,
    shell:
        COMMAND


# One rule for each cohort, because their files differ.
for name, cohort in RULES.config.cohorts.items():
    if cohort.simulate:

        rule:
            name:
                f"simulate_{name}"
            input:
                RULES.reads("simulate"),
            output:
                **{f"files:{file}": f"{COHORT}/simulated/{file}" for file in simulated_files(cohort.simulate)},
            log:
                f"{COHORT}/logs/simulate.log",
            benchmark:
                f"{COHORT}/benchmarks/simulate.tsv"
            wildcard_constraints:
                cohort=re.escape(name),
            priority: USUAL
            localrule: True
            conda:
                "../envs/jobs.yaml"
            threads: 1
            resources:
                **REQUESTS.needs(800),
            params:
                **RULES.runs("simulate", lambda cohort, wildcards: {"settings": cohort.simulate}),
            shell:
                COMMAND
