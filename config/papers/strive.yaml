# STRIVE's data, network and k. The KL term is weighted, because the printed loss collapses: see docs/departures.md.
results: results-strive
effort: paper
panels: {enabled: false}
subtypes:
  method: kmeans
  k_rule: silhouette
  keep_sex_chromosomes: true
  vae:
    members: 1
    rank: null
    network: {gate: 2048, embedding: 512, hidden: [512, 256, 128, 64, 32], latent: 3}
    # The paper gives no optimiser settings.
    training: {epochs: 50, learning_rate: 0.0003, kl_weight: 0.003, cross_layer: false}
cohorts:
  BRCA: {tcga: BRCA, layers: &two {mirna: null, cnv: null}, subtypes: {k: 6}}
  UCEC: {tcga: UCEC, layers: *two, subtypes: {k: 4}}
  CESC: {tcga: CESC, layers: *two, subtypes: {k: 4}}
