"""Kaplan-Meier curves and the log-rank test. SciPy's log-rank test compares only two groups."""

import numpy as np
from scipy import special

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.protocol.descriptions import Survival, SurvivalCurve
from comitia.tables.annotations.variables import FollowUp


def compare_survival(follow_up: FollowUp, labels: Labels) -> Survival:
    time, event = follow_up
    known = (labels >= 0) & ~np.isnan(time.values + event.values)
    clusters, groups = np.unique(labels[known], return_inverse=True)
    times, places = np.unique(time.values[known], return_inverse=True)

    # Each array is clusters x distinct times.
    ending, events = np.zeros((2, len(clusters), len(times)), np.int64)
    np.add.at(ending, (groups, places), 1)
    np.add.at(events, (groups, places), event.values[known].astype(np.int64))
    at_risk = ending[:, ::-1].cumsum(axis=1)[:, ::-1]

    statistic, degrees = _log_rank(at_risk, events)
    return Survival(
        time=time.name,
        event=event.name,
        p_value=float(special.chdtrc(degrees, statistic)) if degrees else None,
        statistic=statistic if degrees else None,
        degrees_of_freedom=degrees,
        objects=int(known.sum()),
        curves=[
            _kaplan_meier(cluster, times[own > 0], own[own > 0], happened[own > 0])
            for cluster, own, happened in zip(clusters.tolist(), ending, events, strict=True)
        ],
    )


def _kaplan_meier(cluster: int, times: Floats, ending: Integers, events: Integers) -> SurvivalCurve:
    at_risk = ending[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - events / at_risk)
    # Where the curve stays at exactly one half for a while, R takes the middle of that stretch.
    reached, passed = times[survival <= 0.5 + 1e-9], times[survival < 0.5 - 1e-9]
    median = float((reached[0] + [*passed, *reached][0]) / 2) if len(reached) else None
    return SurvivalCurve(
        cluster=cluster,
        times=times.tolist(),
        at_risk=at_risk.tolist(),
        events=events.tolist(),
        censored=(ending - events).tolist(),
        survival=survival.tolist(),
        median=median,
    )


def _log_rank(at_risk: Integers, events: Integers) -> tuple[float, int]:
    """The statistic `(O - E)' V^-1 (O - E)` of Mantel 1966, and its degrees of freedom.

    Under the null hypothesis, the events at each time fall on the clusters as a multivariate
    hypergeometric draw from those at risk. E and V sum that draw's mean and covariance.
    """
    total, happened = at_risk.sum(axis=0), events.sum(axis=0)
    shares = at_risk / total
    excess = events.sum(axis=1) - shares @ happened
    spread = shares * happened * (total - happened) / np.maximum(total - 1, 1)
    covariance = np.diag(spread.sum(axis=1)) - spread @ shares.T
    variances, axes = np.linalg.eigh(covariance)
    # The excesses add up to 0, so at least one direction has no variance.
    varies = variances > 1e-9
    return float(np.sum((excess @ axes[:, varies]) ** 2 / variances[varies])), int(varies.sum())
