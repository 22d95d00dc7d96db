#!/usr/bin/env bash
# Installs the benchmark peers under .peers, apart from omistrat's own environment. Some of them are GPL.
# A peer that cannot be installed is reported as missing by the benchmarks.
cd "$(dirname "$0")/.." || exit 1

if [[ ! -d .peers/python/sksurv ]]; then
    .venv/bin/pip install --quiet --no-deps --target .peers/python \
        mofapy2==0.7.5 rftvc==0.3.0 scikit-survival==0.28.0 snfpy==0.2.2 ecos numexpr osqp polars polars-runtime-32
fi

conda=$(command -v micromamba || command -v mamba || command -v conda)
if [[ ! -x .peers/r/bin/Rscript && -n $conda ]]; then
    "$conda" create --yes --quiet --prefix "$PWD/.peers/r" --override-channels --channel conda-forge \
        r-base r-glmnet r-mboost r-randomforestsrc r-ranger r-survival
fi

Rscript -e 'library(limma)' >/dev/null 2>&1 || echo "limma is missing: on Debian, install r-bioc-limma." >&2
