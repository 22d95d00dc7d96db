"""The paper's grids of recipes over the outer splits, or one job's share of them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from omistrat.data.tables import stack_tables
from omistrat.panels.design import Designs
from omistrat.panels.grid import Grid
from omistrat.panels.splits import Split
from omistrat.panels.stages import BallotBox
from omistrat.runtime.parallel import Workers
from omistrat.settings import VOTING_SCHEMES, Elimination, Selection, Voting


def score_grid(
    designs: Designs,
    splits: Sequence[Split],
    ballots: BallotBox,
    voting: Voting,
    selection: Selection,
    elimination: Elimination,
    seed: int,
    workers: Workers,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each recipe's risks in each fold; and from the split of everyone, the features of each fusion's panel."""

    def run(split: Split) -> pd.DataFrame:
        cast = {scheme: ballots(split, scheme) for scheme in VOTING_SCHEMES}
        grid, test = Grid(*designs.training(split), cast, voting, selection, split.seed(seed)), designs.test(split)
        tables = []
        for cell in chain(() if split.is_final else grid.single_layers(), grid.fusions(elimination)):
            key = {"grid": cell.grid, "layers": cell.layers, "selection": cell.selection, "model": cell.model}
            if split.is_final:
                tables.append(designs.features(split).iloc[cell.columns].assign(**key))
            else:
                held_out = {"size": cell.size, "patient": np.flatnonzero(split.test), "risk": cell.risk(test)}
                tables.append(pd.DataFrame([key | held_out]))
        return stack_tables(tables)

    shared = workers.share(splits)
    results = list(zip(shared, workers.map(run, shared, "grids of recipes"), strict=True))
    cells = stack_tables(table for split, table in results if not split.is_final)
    return cells, stack_tables(table for split, table in results if split.is_final)
