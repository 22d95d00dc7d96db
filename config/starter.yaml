# Run this with `omistrat run`. As it stands, it analyses a simulated cohort in a minute or two.
# `omistrat check` shows how it reads your files. Paths start from the folder you run in.

results: results
seed: 1
effort: quick # quick for a first look, standard to publish, paper on a cluster

cohorts:
  demo: {simulate: {patients: 300}}

  # Any TCGA cohort, downloaded from UCSC Xena:
  # CESC: {tcga: CESC}

  # A study from cBioPortal:
  # metabric: {cbioportal: brca_metabric.tar.gz}

  # Your own files. `omistrat init --from FOLDER` writes this part for you.
  # mine:
  #   layers: # kind: expression, methylation, mirna, cnv, protein, mutation or other
  #     rna: {kind: expression, path: data/rna.tsv.gz}
  #     epic: {kind: methylation, path: data/betas.csv, probe_map: data/epic_genes.tsv}
  #   clinical:
  #     path: data/clinical.tsv # a row for each patient or sample
  #     time: OS.time
  #     time_unit: days
  #     event: OS
  #     covariates: [age, stage] # the clinical model, which the panel has to beat
  #     batch: [plate] # subtypes and panels are checked against these
  #     correct_for: [] # batches to correct; to pool studies or validate in others, see docs/studies.md
  #     describe: [histology] # only tabulated; never reach a model
  #     subgroups: [treatment] # the panel is judged within these
  #   panels: {compare: {oncotype: data/signature.tsv}, horizons: [1095, 1826]}
  #   subtypes: {k: 4} # leave out to choose k from the data

# Gene sets and miRNA targets for your own cohorts. Without this, they contact no server.
# annotation: {download: true}
