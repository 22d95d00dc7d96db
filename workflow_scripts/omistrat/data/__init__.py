"""Getting cohorts in: downloads, readers, patient matching, filtering, scaling and simulation."""
