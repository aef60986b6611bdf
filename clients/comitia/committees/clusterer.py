"""Any scikit-learn clusterer as a generator."""

from itertools import cycle, islice
from typing import Any

import numpy as np
from pydantic import PositiveInt
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from comitia.committees.generator import Generator, Random, Resample, draw_seed
from comitia.committees.rules import Nearest, Points, Rule
from comitia.labelspace.arrays import Rows


class Clusterer(Generator):
    """Clones of `estimator`, taking each setting of `grid` in turn, each on its own subsample.

    One that has no `predict` gives any other row the label of the nearest row that it clustered.
    Noise (-1) is "no label".
    """

    name = "sklearn"

    estimator: Any
    grid: dict[str, Any] | list[dict[str, Any]] | None = None
    """As for `sklearn.model_selection.ParameterGrid`."""
    # The repeated rows of a bootstrap sample would look like dense spots to many clusterers.
    resample: Resample = "subsample"
    max_rows: PositiveInt | None = 3_000

    def plan(self, rows: Rows, members: int) -> list[Generator]:
        settings = list(ParameterGrid(self.grid or {}))
        # With more settings than members, the first few would all share the slowest parameter.
        if len(settings) > members:
            settings = [settings[i] for i in np.linspace(0, len(settings) - 1, members, dtype=int)]
        return [
            self.model_copy(update={"estimator": clone(self.estimator).set_params(**setting)})
            for setting in islice(cycle(settings), members)
        ]

    def fit(self, rows: Rows, rng: Random) -> Rule:
        model = clone(self.estimator)
        seeds = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
        model.set_params(**{name: draw_seed(rng) for name in seeds})
        if hasattr(model, "predict"):
            rule: Rule = model.fit(rows)
            return rule
        return Nearest(Points(rows, are_rows=True), model.fit_predict(rows))
