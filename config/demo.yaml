# A simulated cohort with four planted subtypes and five prognostic features.
effort: quick
subtypes: {ablation: true}
cohorts:
  demo: {simulate: {patients: 300}}
