"""One refusal, as each interface words it."""

import subprocess
import sys

import pytest

import comitia
from comitia.cli.terminal import as_flag
from comitia.protocol import keywords
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import RunParameters, Terms

TABLE = b"id,m,body mass\na,1,21\nb,2,23.5\n"


def test_each_interface_spells_the_cure_in_its_own_way(service):
    with pytest.raises(comitia.InvalidInput) as caught:
        comitia.read_labels(TABLE)
    error = caught.value
    assert (error.code, error.row, error.column) == ("fractional_label", 2, "body mass")
    assert "exclude=['body mass']" in error.detail
    assert "--exclude 'body mass'" in error.message.words(as_flag)
    headers = {"Content-Type": "text/csv"}
    problem = service.http.post("/v1/consensus", content=TABLE, headers=headers).json()
    assert (problem["row"], problem["column"]) == (2, "body mass")
    assert "exclude=body+mass" in problem["detail"]
    assert "--" not in problem["detail"]


def test_an_option_at_fault_is_named(service):
    problem = service.http.post("/v1/consensus", json={"labels": [[0]], "seed": -1}).json()
    assert problem["option"] == "seed"


@pytest.mark.parametrize(
    ("typed", "model", "positional"),
    [
        (keywords.ConsensusKeywords, ConsensusParameters, set()),
        (keywords.RunKeywords, RunParameters, set()),
        (keywords.TermsKeywords, Terms, {"name", "owners", "reference", "has_schema"}),
    ],
)
def test_the_typed_keywords_are_the_models_fields(typed, model, positional):
    assert set(typed.__annotations__) | positional == set(model.model_fields)


def test_the_methods_are_described_without_docstrings():
    code = "from comitia_service.consensus.methods.registry import describe; describe()"
    subprocess.run([sys.executable, "-OO", "-c", code], check=True)
