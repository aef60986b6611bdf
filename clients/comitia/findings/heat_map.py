"""The numbers behind the heat map: the strongest markers of each cluster, on some objects."""

from itertools import groupby

import numpy as np

from comitia.client.result import Labelled
from comitia.findings.markers import Contrasts
from comitia.labelspace.arrays import Floats, Integers, Positions
from comitia.preparation.column_statistics import means, standard_deviations
from comitia.report.context import HeatMap
from comitia.tables.annotations.variables import Variable
from comitia.tables.features.several import qualified

MOST_FEATURES, MOST_A_CLUSTER = 48, 12
MOST_OBJECTS, FEWEST_A_CLUSTER = 240, 3
MOST_CLUSTERS = 24
"""With more clusters, each would get one marker and a few columns, which shows nothing."""


def heat_map(contrasts: list[Contrasts], found: Labelled, bars: list[Variable]) -> HeatMap | None:
    numbers = np.unique(found.labels[found.labels >= 0])
    if not 1 < len(numbers) <= MOST_CLUSTERS:
        return None
    objects, marked = _shown_objects(found, numbers), _shown_features(contrasts, len(numbers))
    if not marked:
        return None
    scores = np.full((len(marked), len(objects)), np.nan)
    names = [""] * len(marked)
    for number, each in enumerate(contrasts):
        lines = [line for line, (_, table, _) in enumerate(marked) if table == number]
        features = np.array([marked[line][2] for line in lines], np.intp)
        has, rows = each.table.locate(objects)
        if lines and len(rows):
            scores[np.ix_(np.array(lines), np.flatnonzero(has))] = _z_scores(
                each.table.prepared_values(rows, features)
            ).T
        for line, at in zip(lines, features.tolist(), strict=True):
            spelled = filter(None, each.table.features.spelled(at))
            names[line] = qualified(each.table.name, " = ".join(spelled))
    return HeatMap(
        features=names,
        marks=[int(numbers[place]) for place, _, _ in marked],
        scores=scores,
        labels=found.labels[objects].tolist(),
        confidence=None if found.confidence is None else found.confidence[objects].tolist(),
        bars=[variable.take(objects) for variable in bars],
    )


def _shown_objects(found: Labelled, numbers: Integers) -> Positions:
    """Each cluster's objects from the most confident down, evenly thinned if they are too many."""
    shown, fraction = [], MOST_OBJECTS / np.count_nonzero(found.labels >= 0)
    for number in numbers:
        rows = np.flatnonzero(found.labels == number)
        if found.confidence is not None:
            rows = rows[np.argsort(-found.confidence[rows], kind="stable")]
        count = min(max(round(fraction * len(rows)), FEWEST_A_CLUSTER), len(rows))
        shown.append(rows[np.linspace(0, len(rows) - 1, count).round().astype(int)])
    return np.concatenate(shown)


def _shown_features(contrasts: list[Contrasts], k: int) -> list[tuple[int, int, int]]:
    """The cluster, the table and the feature of each line of the map, by their positions.

    A feature is shown once, for the cluster in which it is highest. Only features that the
    preparation selected are shown, since the map shows prepared values.
    """
    candidates = []
    for number, each in enumerate(contrasts):
        selected = each.table.selected
        effects = np.nan_to_num(each.effects[:, selected])
        places, strengths = effects.argmax(axis=0), effects.max(axis=0)
        for place in range(k):
            own = np.flatnonzero((places == place) & (strengths > 0))
            own = own[np.argsort(-strengths[own], kind="stable")[:MOST_A_CLUSTER]]
            candidates += [(place, -strengths[at], number, int(selected[at])) for at in own]
    most = min(MOST_FEATURES // k, MOST_A_CLUSTER)
    return [
        (place, table, feature)
        for _, own in groupby(sorted(candidates), key=lambda candidate: candidate[0])
        for place, _, table, feature in list(own)[:most]
    ]


def _z_scores(values: Floats) -> Floats:
    """Each column standardised. Gaps stay NaN."""
    return np.asarray((values - means(values)) / (standard_deviations(values) + 1e-30))
