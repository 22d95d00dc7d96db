from pathlib import Path

import pandas as pd

from omistrat.config.files import LayerReading
from omistrat.data.clinical import Clinical
from omistrat.data.layer_import import import_values
from omistrat.data.matching import samples_in_use
from omistrat.data.sources import open_layer
from omistrat.data.tables import read_tsv, write_json


def run(
    layer: str,
    files: dict[str, Path],
    samples: Path,
    clinical: Path,
    reading: LayerReading,
    matrix: Path,
    summary: Path,
    annotation: Path,
    threads: int,
) -> None:
    known, converted_path = Clinical.load(clinical), matrix.with_name(f"{matrix.name}.converted")
    used = samples_in_use(read_tsv(samples), layer, known.patients)
    source = open_layer(files, layer, reading)
    try:
        given, converted, found = import_values(
            source, used, known.patients, known.guard(), matrix, converted_path, threads
        )
        if converted is not given:
            converted_path.replace(matrix)
    finally:
        converted_path.unlink(missing_ok=True)
    write_json(found, summary)
    in_file = source.annotation(used)
    (pd.DataFrame() if in_file is None else in_file).to_parquet(annotation)
