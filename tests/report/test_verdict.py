"""The verdict and the paragraph of method claim no more than the answer shows."""

import numpy as np
import pytest

from comitia.protocol.answers import KChoice, KScore
from comitia.protocol.encoding import read_summary
from comitia.report.context import FromFeatures, StructureTest
from comitia.report.method import method_paragraph
from comitia.report.verdict import Verdict
from comitia.version import VERSION
from tests.consensus.committees import P, ask, members, noisy

FOUR = noisy([40, 30, 30, 20], 8, flip=0.1)[0]
NOISE = np.random.default_rng(0).integers(4, size=(300, 8))


def said(summary, local=None):
    verdict = Verdict(summary, local)
    return " ".join([verdict.headline, *dict(verdict.answers).values(), method_paragraph(verdict)])


@pytest.mark.parametrize(
    ("labels", "asked", "true", "false"),
    [
        (FOUR, {"k": 3}, ["It was asked for", "3, was set by us"], "Of the evidence"),
        (FOUR, {}, ["is for 4", "all voting clusterings have exactly 4"], "uncertain"),
        (FOUR, {"k_min": 4, "k_max": 4}, ["the only candidate"], "was chosen"),
        (FOUR, {"k_min": 6, "k_max": 6}, ["the only candidate", "point to 4"], "was chosen"),
        (FOUR, {"k_max": 3}, ["(number uncertain)", "point to 4, outside"], "Of the evidence"),
        (FOUR, {"k_max": 4}, ["No number above 4 was compared"], "outside"),
        (FOUR, {"method": "cells"}, ["each distinct row"], "asked for"),
        (FOUR, {"confidence": False}, ["not estimated"], "would be expected"),
        (FOUR[:, :1], {"k": 4}, ["two clusterings or more", "1 clustering of"], "1 clusterings"),
        (FOUR[:, :3], {"k": 4}, ["only 3 clusterings"], "unstable"),
        (FOUR, {"k": 1}, ["nothing to measure"], "Repeatable"),
        (members(P, P), {"k": 5}, ["only 2 kinds"], "set by us"),
        (members(P, P), {"k_min": 5}, ["only 2 kinds"], "was chosen"),
        (NOISE, {}, ["no better than chance", "the choice means nothing"], "Of the evidence"),
    ],
)
def test_says_why_there_are_that_many_clusters_and_how_sure(labels, asked, true, false):
    text = said(ask(labels, **asked).summary)
    assert [phrase for phrase in true if phrase not in text] == []
    assert false not in text


def test_a_compromise_is_not_called_the_best_supported():
    summary = ask(FOUR).summary
    evidence = {3: 0.4, 4: 0.25, 5: 0.35}
    scores = [KScore(k=k, score=k == 4, evidence=share) for k, share in evidence.items()]
    summary.k_choice = KChoice(scores=scores, near_ties=[3, 5], favoured=4)
    assert "25% is for 4 clusters, which is a compromise: 3 has the most, 40%" in said(summary)


@pytest.mark.parametrize(
    ("p_value", "headline", "method"),
    [
        (None, "4 clusters, repeatable, not tested for structure", "did not test"),
        (0.01, "4 clusters, repeatable", "p = 0.01"),
        (0.4, "4 clusters, with no evidence of groups", "p = 0.40"),
    ],
)
def test_says_whether_the_structure_was_tested(p_value, headline, method):
    test = p_value and StructureTest(p_value, has_groups=p_value <= 0.05)
    verdict = Verdict(ask(FOUR, k=4).summary, FromFeatures(test, []))
    assert verdict.headline == headline
    assert method in method_paragraph(verdict)


def test_the_method_gives_what_it_takes_to_repeat_the_run():
    asked = {"method": "qmi", "options": {"restarts": 3}, "k_max": 6, "prune": 0.1, "seed": 7}
    text = method_paragraph(Verdict(ask(FOUR, weights=[0, 2, *[1] * 6], **asked).summary))
    wanted = VERSION, "method = qmi", "restarts = 3", "k_max = 6", "prune = 0.1", "seed = 7"
    wanted += "Topchy", "weights that we gave", "1 had no vote"
    assert [phrase for phrase in wanted if phrase not in text] == []


def test_the_evidence_of_release_0_1_is_not_read_as_a_share():
    added = {
        "provenance": {"asked", "description", "paper"},
        "k_choice": {"favoured", "normalised"},
    }
    stored = ask(FOUR).summary.model_dump_json(exclude=added | {"members": {"__all__": {"k"}}})
    text = said(read_summary(stored.encode()))
    assert "It was chosen from the clusterings" in text
    assert "Of the evidence" not in text
