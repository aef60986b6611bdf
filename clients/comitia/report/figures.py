"""Where the report's plots put their marks, in a 100 x 100 box."""

from dataclasses import dataclass
from itertools import accumulate, groupby

from comitia.protocol.answers import Diagnostics, KChoice

TICKS = 12


def colour(cluster: int) -> str:
    """Hues a golden angle apart, so that neighbours differ however many there are."""
    return "#999" if cluster < 0 else f"hsl({(210 + cluster * 137.5) % 360:.0f} 55% 45%)"


@dataclass(frozen=True)
class Span:
    start: float
    length: float
    cluster: int


@dataclass(frozen=True)
class HeatMap:
    bands: list[Span]
    clusters: list[Span]
    values: list[list[float]]
    highest: float


def heat_map(diagnostics: Diagnostics) -> HeatMap:
    lengths = [100 * share for share in diagnostics.band_shares]
    spans = zip(accumulate([0.0, *lengths]), lengths, diagnostics.band_clusters, strict=False)
    bands = [Span(round(start, 2), round(length, 2), cluster) for start, length, cluster in spans]
    runs = [list(run) for _, run in groupby(bands, lambda band: band.cluster)]
    clusters = [Span(run[0].start, sum(b.length for b in run), run[0].cluster) for run in runs]
    values = diagnostics.coassociation
    return HeatMap(bands, clusters, values, max(map(max, values)) or 1.0)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    k: int
    score: float
    evidence: float
    bar: float
    labelled: bool


def k_curve(choice: KChoice, chosen: int) -> list[Point]:
    scores = [tried.score for tried in choice.scores]
    low, span, step = min(scores), max(scores) - min(scores), -(-len(scores) // TICKS)
    strongest = max(*(tried.evidence for tried in choice.scores), 1e-9)
    return [
        Point(
            x=round(100 * (index + 0.5) / len(scores), 2),
            y=round(100 - 100 * (tried.score - low) / span, 2) if span else 50,
            k=tried.k,
            score=tried.score,
            evidence=tried.evidence,
            bar=round(100 * max(tried.evidence, 0) / strongest, 2),
            labelled=(tried.k - chosen) % step == 0,
        )
        for index, tried in enumerate(choice.scores)
    ]
