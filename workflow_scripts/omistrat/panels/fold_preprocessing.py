"""The layers' preprocessing, fitted inside each outer split."""

from collections.abc import Mapping, Sequence

from omistrat.data.clinical import Clinical
from omistrat.data.features import FeatureTable
from omistrat.data.fitting import fit_preprocessing
from omistrat.data.matrix import Matrix
from omistrat.data.preprocessing import Preprocessing
from omistrat.data.quality import usable_in
from omistrat.panels.design import Designs
from omistrat.panels.splits import Split
from omistrat.settings import LayerFilter


def preprocess_in_splits(
    name: str,
    matrix: Matrix,
    features: FeatureTable,
    clinical: Clinical,
    splits: Sequence[Split],
    settings: LayerFilter,
    cap: int,
    threads: int,
) -> dict[int, Preprocessing]:
    """By the split's index, for the splits in which a feature passes. Even the quality checks see no test patient."""
    training = usable_in(matrix, [split.train for split in splits], settings, clinical.study)
    fits = fit_preprocessing(
        name,
        matrix,
        features,
        training,
        settings,
        cap=cap,
        requires_carriers=True,
        threads=threads,
        study=clinical.study,
        batches=clinical.correct_for,
    )
    fitted = ((split.index, fit.preprocessing) for split, fit in zip(splits, fits, strict=True))
    return {index: preprocessing for index, preprocessing in fitted if len(preprocessing.rows)}


def build_designs(
    matrices: Mapping[str, Matrix],
    features: Mapping[str, FeatureTable],
    filters: Mapping[str, LayerFilter],
    clinical: Clinical,
    cap: int,
    threads: int,
    splits: Sequence[Split],
) -> Designs:
    """Preprocess every layer in each of the `splits`, of which the first is the final fit's."""
    fitted = {
        name: preprocess_in_splits(name, matrix, features[name], clinical, splits, filters[name], cap, threads)
        for name, matrix in matrices.items()
    }
    return Designs(matrices, fitted, clinical)
