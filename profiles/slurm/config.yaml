# The account and partitions are set under `cluster` in the workflow's config: see docs/clusters.md.
executor: slurm
jobs: 200
cores: 2 # the most for one submission; the jobs of a group take turns on them
local-cores: 2
retries: 2 # each retry asks for more memory and time
rerun-incomplete: true
latency-wait: 60
default-resources:
  on_cluster: 1
# With sacct, a cancelled job is never seen to end.
slurm-status-command: squeue
# Once its attempts at a query are spent, the plugin forgets the running jobs and waits for ever.
slurm-status-attempts: 1000000
max-status-checks-per-second: 1
slurm-init-seconds-before-status-checks: 5
