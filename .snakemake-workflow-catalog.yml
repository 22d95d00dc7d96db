usage:
  mandatory-flags:
    desc: Cohorts and settings come from a config file; see config/README.md.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
