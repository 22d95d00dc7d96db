# Used when no --configfile names cohorts. Every key is listed in docs/config.md.
cohorts:
  BRCA: {tcga: BRCA}
  UCEC: {tcga: UCEC}
  CESC: {tcga: CESC}
  OV: {tcga: OV}
