# PRISM's data, preprocessing and repeats. Where the paper's evaluation leaks, this does not: see docs/departures.md.
results: results-prism
effort: paper
filters:
  expression: {min_variance: 0, top_variance: 0.1}
  methylation: {max_missing: 0.5}
  cnv: {top_variance: 0.1}
panels:
  max_features: 30000 # the paper has no cap
  voting: {max_features: 30000}
  selection: {method: votes}
cohorts:
  BRCA:
    tcga: BRCA
    min_layers: 4
    layers:
      expression: {xena: {hub: tcga, dataset: TCGA.BRCA.sampleMap/HiSeqV2}}
      mirna: {xena: {hub: tcga, dataset: TCGA.BRCA.sampleMap/miRNA_HiSeq_gene}}
      methylation:
        xena: {hub: tcga, dataset: TCGA.BRCA.sampleMap/HumanMethylation450}
        probe_map: &probes27k {xena: {hub: tcga, dataset: probeMap/illuminaMethyl27K_hg18_gpl8490_TCGAlegacy}}
        keep_features: *probes27k
    filters: {cnv: {top_variance: 0.15}}
  OV:
    tcga: OV
    min_layers: 4
    layers:
      expression: {xena: {hub: tcga, dataset: TCGA.OV.sampleMap/HiSeqV2}}
      mirna: {xena: {hub: tcga, dataset: TCGA.OV.sampleMap/miRNA_HiSeq_gene}}
      methylation:
        xena: {hub: tcga, dataset: TCGA.OV.sampleMap/HumanMethylation27}
        probe_map: *probes27k
        keep_features: *probes27k
    filters: {methylation: {top_variance: 0.1}}
  CESC:
    tcga: CESC
    min_layers: 4
    layers:
      expression: {xena: {hub: tcga, dataset: TCGA.CESC.sampleMap/HiSeqV2}}
      mirna: {xena: {hub: tcga, dataset: TCGA.CESC.sampleMap/miRNA_HiSeq_gene}}
      methylation:
        xena: {hub: tcga, dataset: TCGA.CESC.sampleMap/HumanMethylation450}
        probe_map: *probes27k
        keep_features: *probes27k
  UCEC:
    tcga: UCEC
    min_layers: 4
    layers:
      expression: {xena: {hub: tcga, dataset: TCGA.UCEC.sampleMap/HiSeqV2}}
      mirna: {xena: {hub: tcga, dataset: TCGA.UCEC.sampleMap/miRNA_HiSeq_gene}}
      methylation:
        xena: {hub: tcga, dataset: TCGA.UCEC.sampleMap/HumanMethylation450}
        probe_map: *probes27k
        keep_features: *probes27k
    filters: {methylation: {top_variance: 0.1}}
