"""The paper's grids of recipes, each cell fitted inside one split. They are reported, and never choose anything."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.panels.design import Design
from omistrat.panels.elimination import eliminate, paper_forest
from omistrat.panels.filters import FILTERS, Resample, cox_model
from omistrat.panels.voting import can_learn_from, tally_bootstrap, tally_cv
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Elimination, Selection, Voting
from omistrat.survival.base import SurvivalEstimator
from omistrat.survival.boosting import CoxBoosting
from omistrat.survival.elastic_net import CoxElasticNet

MODELS: dict[str, Callable[[int, np.ndarray, int, int], SurvivalEstimator]] = {
    "cox": lambda features, y, trees, seed: cox_model(features, y),
    "elastic_net": lambda features, y, trees, seed: CoxElasticNet(random_state=seed),
    "boosting": lambda features, y, trees, seed: CoxBoosting(),
    "forest": lambda features, y, trees, seed: paper_forest(len(y), trees, seed),
}


class Cell(NamedTuple):
    grid: str
    """`filter`, `voting` or `fusion`."""
    layers: str
    selection: str
    model: str
    columns: np.ndarray
    fitted: SurvivalEstimator | None
    """None where nothing was selected."""

    @property
    def size(self) -> int:
        """Features in the fitted model, which for the elastic net and boosting are fewer than were selected."""
        return int(np.count_nonzero(getattr(self.fitted, "coef_", np.ones(len(self.columns)))))

    def risk(self, design: Design) -> np.ndarray:
        return self.fitted.predict(design.X[:, self.columns]) if self.fitted else np.empty(0)


class Grid:
    def __init__(
        self,
        design: Design,
        y: np.ndarray,
        ballots: Mapping[str, pd.DataFrame],
        voting: Voting,
        selection: Selection,
        seed: int,
    ) -> None:
        self._design, self._y, self._selection, self._trees, self._seed = design, y, selection, voting.trees, seed
        self._max_features = voting.max_features
        self._tallies = {
            "cv": tally_cv(ballots["cv"], design.X.shape[1], voting.folds * voting.repeats, selection.threshold),
            "bootstrap": tally_bootstrap(ballots["bootstrap"], design),
        }
        self._layers = [layer for layer, has in design.present.items() if can_learn_from(y[has])]

    def _cell(self, grid: str, layers: tuple[str, ...], selection: str, model: str, columns: np.ndarray) -> Cell:
        rows, fitted = np.any([self._design.present[layer] for layer in layers], axis=0), None
        if len(columns):
            fitted = MODELS[model](
                len(columns), self._y[rows], self._trees, derive_seed(self._seed, *layers, selection)
            )
            fitted.fit(self._design.X[np.ix_(rows, columns)], self._y[rows])
        return Cell(grid, "+".join(layers), selection, model, columns, fitted)

    def single_layers(self) -> Iterator[Cell]:
        """Each layer with each filter or voting scheme, and with no selection, under each model."""
        for layer in self._layers:
            columns = self._design.most_variable(layer, self._max_features)
            rows = np.flatnonzero(self._design.present[layer])
            data = Resample(
                self._design.X[np.ix_(rows, columns)], self._y[rows], rows, self._trees, derive_seed(self._seed, layer)
            )
            chosen = {("filter", "none"): columns}
            chosen |= {("filter", name): columns[run(data).selected] for name, run in FILTERS.items()}
            chosen |= {("voting", scheme): columns[tally.passed[columns]] for scheme, tally in self._tallies.items()}
            for (grid, selection), selected in chosen.items():
                yield from (self._cell(grid, (layer,), selection, model, selected) for model in MODELS)

    def fusions(self, elimination: Elimination) -> Iterator[Cell]:
        """Every combination of layers, refined after joining (one stage) or also before (two stages)."""

        def refined(columns: np.ndarray, *identity: str) -> np.ndarray:
            seed = derive_seed(self._seed, *identity)
            return columns[
                eliminate(self._design.X[:, columns], self._y, elimination, self._selection.max_size, self._trees, seed)
            ]

        tally, voted = self._tallies["cv"], {}
        for layer in self._layers:
            ranked = tally.order[np.isin(tally.order, self._design.columns[layer])]
            voted[layer] = ranked[: max(tally.passed[ranked].sum(), self._selection.min_size)]
        alone = {layer: refined(columns, layer) for layer, columns in voted.items()}
        for layer, columns in alone.items():
            yield self._cell("fusion", (layer,), "one_stage", "forest", columns)
        for count in range(2, len(self._layers) + 1):
            for layers in combinations(self._layers, count):
                for name, pool in (("one_stage", voted), ("two_stage", alone)):
                    columns = refined(np.concatenate([pool[layer] for layer in layers]), name, *layers)
                    yield self._cell("fusion", layers, name, "forest", columns)
