from pathlib import Path

import pandas as pd

from omistrat.biology.mirna import with_current_names
from omistrat.biology.resources import Resources


def run(features: Path, mirna_names: Path, names: Path) -> None:
    with_current_names(pd.read_parquet(features), Resources.read({"mirna_names": mirna_names}).names).to_parquet(names)
