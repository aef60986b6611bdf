"""The structure test: how often it claims groups in tables with and without them.

    python -m benchmarks.structure [--data DATA] [--only NAME,...] [--skip NAME,...] [--seed N]

Without --data, the tables are generated. With it, they are those in DATA/tables, and --only and
--skip name tables or families. Every table goes through the default preparation.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.features import SEEDS, tables
from tests.findings.clouds import CLOUDS, SHAPES, two_groups
from tests.findings.structure_claims import claims_groups

SIZES = {(60, 2): 10, (60, 12): 10, (150, 4): 10, (100, 500): 8, (400, 25): 6, (1_000, 3): 4}
SIZES |= {(5_000, 10): 2}
"""The number of tables of each size."""
SHAPE_ROWS, SHAPE_TABLES = 400, 20


def generated(seed):
    """The kind, size and seed of each generated table, and the table itself."""
    kinds = {cloud.__name__: cloud for cloud in CLOUDS}
    kinds |= {f"two groups {apart} SD apart": partial(two_groups, apart) for apart in (4, 6)}
    rng = np.random.default_rng(seed)
    for kind, make in kinds.items():
        for (rows, width), count in SIZES.items():
            for number in range(count):
                yield kind, f"{rows} x {width}", number, make(rows, width, rng)
    for make in SHAPES:
        for number in range(SHAPE_TABLES):
            yield make.__name__, f"{SHAPE_ROWS} rows", number, make(SHAPE_ROWS, rng)


def real(arguments):
    for family, name, X, _ in tables(arguments):
        for seed in SEEDS:
            yield family, name, seed, X


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=[])
    parser.add_argument("--skip", type=lambda names: names.split(","), default=[])
    parser.add_argument("--seed", type=int, default=2025)
    arguments = parser.parse_args()

    cases = real(arguments) if arguments.data else generated(arguments.seed)
    claims = pd.DataFrame(
        [(kind, case, claims_groups(X, seed)) for kind, case, seed, X in cases],
        columns=["kind", "case", "claimed"],
    )
    by_case = claims.groupby(["kind", "case"], sort=False).claimed.mean()
    if arguments.data:
        print("Tables in which groups were not always found:")
        print(by_case[by_case < 1].round(2).to_string(), end="\n\n")
    else:
        print(by_case.unstack(sort=False).round(2).to_string(na_rep=""), end="\n\n")
    print(claims.groupby("kind", sort=False).claimed.agg(["sum", "size", "mean"]).round(3))


if __name__ == "__main__":
    main()
