# Snakemake adds this to any other profile, and it wins. So it holds nothing that a cluster's profile sets.
keep-going: true # one cohort's failure leaves the others running
scheduler: greedy # the default starts a solver every second, which takes time from local jobs
