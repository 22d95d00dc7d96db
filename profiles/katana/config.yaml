# OpenPBS, as on UNSW's Katana. The project and queue are set under `cluster` in the workflow's config.
executor: cluster-generic
cluster-generic-submit-cmd: submit.py
cluster-generic-status-cmd: status.py
cluster-generic-cancel-cmd: cancel.py
jobs: 200
cores: 2 # the most for one submission; the jobs of a group take turns on them
local-cores: 2
retries: 2 # each retry asks for more memory and time
rerun-incomplete: true
latency-wait: 60
max-status-checks-per-second: 2
default-resources:
  on_cluster: 1
