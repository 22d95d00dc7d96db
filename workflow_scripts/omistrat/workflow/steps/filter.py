from pathlib import Path

from omistrat.data.features import FeatureTable
from omistrat.data.fitting import fit_preprocessing
from omistrat.data.matrix import Matrix
from omistrat.data.quality import Quality
from omistrat.settings import LayerFilter


def run(
    layer: str,
    matrix: Path,
    features: Path,
    quality: Path,
    settings: LayerFilter,
    keep_sex_chromosomes: bool,
    mask: Path,
    zscore: Path,
    threads: int,
) -> None:
    verdicts = Quality.load(quality)
    (fitted,) = fit_preprocessing(
        layer,
        Matrix.open(matrix),
        FeatureTable.open(features),
        [verdicts.usable(layer)],
        settings,
        keep_sex_chromosomes=keep_sex_chromosomes,
        threads=threads,
        study=verdicts.study,
        batches=verdicts.batches,
    )
    fitted.verdicts.to_parquet(mask)
    fitted.preprocessing.to_frame().to_parquet(zscore)
