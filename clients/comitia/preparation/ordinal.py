"""Scoring ordinal answers, such as "disagree", "neutral" and "agree", in their order.

As unordered categories, "agree" would be as far from "strongly agree" as from "strongly disagree".
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Positions
from comitia.preparation.block import Block
from comitia.tables.feature_table import FeatureTable

LADDERS = (
    "never < almost never < very rarely < rarely|seldom < occasionally < sometimes"
    " < often|frequently < very often|very frequently|usually|most of the time < almost always"
    " < always",
    "never < yearly < quarterly < monthly < weekly < daily",
    "none|absent < minimal < mild < moderate < severe < very severe",
    "terrible < very poor|very bad < poor|bad < fair < average|neutral|ok < good < very good"
    " < excellent",
    "none < very low < low < medium|moderate|average|normal < high < very high",
    "very small < small < medium < large < very large",
    "not at all < slightly|a little < somewhat < moderately < quite a bit|very|a lot"
    " < very much < extremely",
    "not at all < several days < more than half the days < nearly every day",
)
"""Scales that run one way. Words between bars share a rank, and unused ranks are skipped."""
POLES = (
    ("disagree", "agree"),
    ("dissatisfied|unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("unhappy", "happy"),
    ("difficult", "easy"),
    ("negative", "positive"),
)
"""The ends of scales that run both ways from a neutral answer."""
STRENGTHS = (
    "slightly|somewhat|mildly|tend to",
    "",
    "strongly|very",
    "extremely|completely|totally",
)
NEUTRAL = "neutral|undecided|neither( .+ nor .+)?"
NO_OPINION = "don.?t know|do not know|not sure|unsure|no opinion|not applicable|prefer not to say"
FEWEST_ANSWERS = 3


@dataclass(frozen=True)
class OrdinalScores:
    """Replaces the indicators of each ordinal column by one score, in the place of the first."""

    starts: Positions
    stops: Positions
    """The range of the indicators of each ordinal column."""
    scores: Floats
    """For each feature of the block, its answer's score. An answer of no opinion has NaN."""

    @classmethod
    def fit(cls, table: FeatureTable, features: Positions) -> Self:
        """Find the ordinal columns among `features`, which must have all of their indicators."""
        starts, stops, scores = [], [], np.zeros(len(features))
        sources, firsts = np.unique(table.source_columns[features], return_index=True)
        columns = table.columns
        for source, first in zip(sources, firsts, strict=True):
            column = columns[source]
            if column.categories and not column.unordered:
                found = score_answers(column.categories)
                if found is not None:
                    starts.append(first)
                    stops.append(first + len(found))
                    scores[first : first + len(found)] = found
        return cls(np.array(starts, np.intp), np.array(stops, np.intp), scores)

    def apply(self, block: Block) -> None:
        kept = np.ones(len(self.scores), np.bool_)
        for start, stop in zip(self.starts, self.stops, strict=True):
            chosen = block.values[:, start:stop] == 1
            scores = self.scores[start:stop][chosen.argmax(axis=1)]
            block.values[:, start] = np.where(chosen.any(axis=1), scores, np.nan)
            kept[start + 1 : stop] = False
        block.values, block.features = block.values[:, kept], block.features[kept]


def score_answers(categories: list[str]) -> Floats | None:
    """Each category's score, or None unless all the opinions belong to one known scale."""
    words = np.array([re.sub(r"[-_ ]+", " ", category) for category in categories])
    is_opinion = np.array([not re.fullmatch(NO_OPINION, word) for word in words])
    opinions = words[is_opinion].tolist()
    if len(opinions) < FEWEST_ANSWERS:
        return None
    candidates = [_on_ladder(opinions, ladder) for ladder in LADDERS]
    candidates += [_between_poles(opinions, *poles) for poles in POLES]
    for candidate in candidates:
        if candidate is not None:
            scores = np.full(len(words), np.nan)
            scores[is_opinion] = candidate
            return scores
    return None


def _on_ladder(words: list[str], ladder: str) -> list[int] | None:
    rungs = enumerate(ladder.split(" < "))
    ranks = {word: rank for rank, rung in rungs for word in rung.split("|")}
    if not ranks.keys() >= set(words):
        return None
    used = sorted({ranks[word] for word in words})
    return [used.index(ranks[word]) for word in words]


def _between_poles(words: list[str], negative: str, positive: str) -> list[int] | None:
    patterns = {0: NEUTRAL}
    for strength, adverbs in enumerate(STRENGTHS, 1):
        for sign, pole in ((-1, negative), (1, positive)):
            patterns[sign * strength] = f"({adverbs}) ?({pole})|({pole}) ({adverbs})"
    levels = []
    for word in words:
        matches = [level for level, pattern in patterns.items() if re.fullmatch(pattern, word)]
        if not matches:
            return None
        levels.append(matches[0])
    used = sorted({0, *map(abs, levels)})
    return [int(np.sign(level)) * used.index(abs(level)) for level in levels]
