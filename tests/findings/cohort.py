"""A made-up table as people keep them: ids, unlike units, categories, booleans and gaps."""

import numpy as np
import pandas as pd


def cohort(rows=150, seed=0):
    rng, truth = np.random.default_rng(seed), np.arange(rows) % 3
    table = pd.DataFrame(
        {
            "patient": [f"p{seed}-{row}" for row in range(rows)],
            "mass": (3_000 + 2_000 * (truth == 1) + rng.normal(0, 250, rows)).round(),
            "marker": (1 + 0.8 * (truth == 2) + rng.normal(0, 0.1, rows)).round(3),
            "length": (20 + 8 * (truth > 0) + rng.normal(0, 1, rows)).round(2),
            "site": np.array(["North", "South", "south"])[
                np.where(truth, rng.integers(1, 3, rows), 0)
            ],
            "smoker": rng.random(rows) < 0.3,
            "batch": 7,
        }
    )
    table.loc[[4, 40], "length"] = np.nan
    table.loc[9, "site"] = None
    return table, truth
