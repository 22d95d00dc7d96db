"""Fixed facts: the kinds of layer, and the TCGA data sets on Xena."""
