from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.prediction.trained_layer import TrainedLayer
from omistrat.data.tables import read_json, read_tsv
from omistrat.model.format import load_tree
from omistrat.model.model import Model
from omistrat.model.structure import from_tree
from omistrat.panels.predictor import RiskPredictor
from omistrat.settings import LayerFilter, Vae
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.graph_layer import GraphLayer
from omistrat.subtypes.predictor import SubtypePredictor
from omistrat.subtypes.row_space import RowSpace
from omistrat.workflow.steps.fold_loading import read_final_preprocessing, read_risk_models
from omistrat.workflow.steps.loading import open_features, open_matrices, scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    names: dict[str, Path],
    summaries: dict[str, Path],
    spaces: dict[str, Path],
    members: list[Path],
    quality: Path,
    assignments: Path,
    kinds: dict[str, str],
    filters: dict[str, LayerFilter],
    vae: Vae,
    model: Path,
    graph_network: Path | None = None,
    fold_preprocessing: dict[str, Path] | None = None,
    risk_models: Path | None = None,
    clinical: Path | None = None,
) -> None:
    opened, features, layers = open_matrices(matrices), open_features(names), {}
    for name, path in summaries.items():
        layers[name] = TrainedLayer.of(kinds[name], read_json(path), opened[name], features[name])
    subtypes = SubtypePredictor.of(
        layers=scaled_layers(matrices, zscores, quality),
        features=features,
        kinds=kinds,
        graph=from_tree(GraphLayer, load_tree(graph_network)[0]) if graph_network else None,
        spaces=[RowSpace.load(path) for path in spaces.values()],
        ensemble=Ensemble.load(members),
        settings=vae,
        assignments=read_tsv(assignments).set_index("patient"),
    )
    risk = None
    if risk_models and fold_preprocessing and clinical:
        models, encoder = read_risk_models(risk_models)
        risk = RiskPredictor.of(
            matrices=opened,
            features=features,
            kinds=kinds,
            filters=filters,
            preprocessing=read_final_preprocessing(fold_preprocessing),
            clinical=Clinical.load(clinical),
            encoder=encoder,
            models=models,
        )
    Model.of(layers, subtypes, risk).save(model)
