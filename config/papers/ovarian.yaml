# The ovarian study's data, network and k. Its graph network is in the ablation; `graph.enabled` makes it the main model.
results: results-ovarian
effort: paper
panels: {enabled: false}
subtypes:
  k: 2
  method: kmeans
  k_rule: silhouette
  keep_sex_chromosomes: true
  graph: {enabled: false}
  vae:
    members: 1
    rank: null
    joined: true
    network: {gate: 512, embedding: 128, hidden: [128], latent: 8, attention: false} # the paper gives no widths
    training: {epochs: 50, batch_size: 32, learning_rate: 0.001, error: sum, kl_weight: 1, cross_layer: false}
cohorts:
  OV:
    tcga: OV
    min_layers: 3
    layers:
      expression: {xena: {hub: tcga, dataset: TCGA.OV.sampleMap/HiSeqV2}}
      # The paper names the 450K array, which only ten patients have.
      methylation:
        xena: {hub: tcga, dataset: TCGA.OV.sampleMap/HumanMethylation27}
        probe_map: {xena: {hub: tcga, dataset: probeMap/illuminaMethyl27K_hg18_gpl8490_TCGAlegacy}}
      mirna: null
