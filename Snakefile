# omistrat: cancer subtypes and survival marker panels.


include: "rules/common.smk"
include: "rules/sources.smk"
include: "rules/data.smk"
include: "rules/subtypes.smk"
include: "rules/panels.smk"
include: "rules/grid.smk"
include: "rules/studies.smk"
include: "rules/biology.smk"
include: "rules/report.smk"
include: "rules/preflight.smk"


rule all:
    default_target: True
    input:
        INPUTS.of_selected("report.html", *layout.MODEL_FILES),
        PATHS.in_results("index.html"),
    localrule: True


rule subtypes:
    input:
        INPUTS.targets(layout.tables_of_subtypes),
    localrule: True


rule panels:
    input:
        INPUTS.targets(layout.tables_of_panels),
    localrule: True
