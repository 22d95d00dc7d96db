"""How the code runs: threads, random streams, compiled kernels, checksums and what a job used."""
