"""Several tables on the same objects: the join, the weights, and objects that lack a table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from comitia.labelspace.source_weights import LabelledRows, source_weights


def assays(count, seed):
    """`rna` parts all three groups, `protein` parts only the last, and `noise` parts none."""
    rng, truth = np.random.default_rng(seed), np.arange(count) % 3
    means = {
        "rna": np.array([[0] * 8, [4] * 8, [0] * 4 + [6] * 4]),
        "protein": np.array([[0] * 6, [0] * 6, [4] * 6]),
        "noise": np.zeros((3, 5)),
    }
    index = pd.Index([f"p{seed}-{row}" for row in range(count)], name="sample")
    tables = {
        name: pd.DataFrame(rng.normal(own[truth]), index).add_prefix(name[0])
        for name, own in means.items()
    }
    return tables, pd.Series(truth, index)


@pytest.fixture(scope="module")
def cohort():
    tables, truth = assays(150, 0)
    tables["rna"] = tables["rna"].iloc[18:].sample(frac=1, random_state=0)
    tables["protein"] = tables["protein"].iloc[:-12]
    return comitia.cluster(tables, k=3), truth


def test_tables_are_joined_by_id_and_noise_counts_least(cohort):
    found, truth = cohort
    labels = found.to_frame()["label"]
    assert sorted(found.ids) == sorted(truth.index)
    assert ari(truth[18:], labels[truth.index[18:]]) == 1
    assert "unmatched_ids" in [warning.code for warning in found.warnings]
    rna, protein, noise = found.support
    assert (rna.name, rna.objects, rna.features) == ("rna", 132, 8)
    assert rna.weight > protein.weight > noise.weight
    assert rna.recovered > 0.95 > 0.8 > protein.recovered > 0.5 > noise.recovered
    assert found.p_value <= 0.05 < noise.p_value
    assert found.profiles[0].markers[0].feature.startswith(("rna:r", "protein:p"))


def test_an_object_is_doubted_if_its_tables_cannot_tell_its_cluster(cohort):
    found, truth = cohort
    without_rna = found.to_frame()["confidence"][truth.index[:18]]
    assert without_rna[truth[:18] < 2].max() < 0.7 < without_rna[truth[:18] == 2].min()


def test_memberships_match_the_labels_and_the_confidence(cohort):
    found, _ = cohort
    assert np.array_equal(found.memberships.argmax(axis=1), found.labels)
    assert np.allclose(found.memberships.sum(axis=1), 1, atol=1e-3)
    own = found.memberships.max(axis=1)
    assert np.allclose(
        own[found.confidence > 0.5], found.confidence[found.confidence > 0.5], atol=1e-3
    )


def test_a_saved_model_places_objects_from_any_of_the_tables(cohort, tmp_path):
    cohort[0].model.save(tmp_path / "model")
    model, (new, truth) = comitia.load_model(tmp_path / "model"), assays(90, 1)
    assert ari(truth, model.assign(new).labels) == 1
    assert ari(truth, model.assign(new["rna"]).labels) == 1
    partly = model.assign([new["noise"], new["protein"]])
    assert partly.confidence[truth < 2].mean() < 0.6 < partly.confidence[truth == 2].mean()
    with pytest.raises(comitia.InvalidInput, match="none of the model's tables"):
        model.assign(new["rna"].add_suffix("x"))


def test_tables_with_the_same_features_must_be_told_apart():
    tables, _ = assays(30, 0)
    twins = {"before": tables["rna"], "after": tables["rna"] + 1}
    model = comitia.cluster(twins, k=3, test=False, committee={"members": 6}).model
    assert len(model.assign({"after": twins["after"]}).labels) == 30
    with pytest.raises(comitia.InvalidInput, match="unclear which"):
        model.assign(twins["after"])


def test_arrays_are_joined_by_position_and_options_apply_where_they_can():
    tables, truth = assays(60, 0)
    quick = {"k": 3, "test": False, "committee": {"members": 10}}
    arrays = [table.to_numpy() for table in tables.values()]
    assert ari(truth, comitia.cluster(arrays, **quick).labels) == 1
    found = comitia.cluster(tables, table={"exclude": "r0,p1"}, weights=[3, 1, 0], **quick)
    assert [(each.features, each.weight) for each in found.support] == [
        (7, 0.75),
        (5, 0.25),
        (5, 0),
    ]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda table: table.rename(index=str.upper), {}, "as 'p0-0' and as 'P0-0'"),
        (lambda table: table.rename(index="x{}".format), {}, "No id of 'noise' is in another"),
        (lambda table: table.rename(index=lambda id: id.replace("-1", "+")), {}, "Only 9 of the"),
        (lambda table: table.reset_index(drop=True), {}, "No column of ids was found in 'noise'"),
        (lambda table: table.iloc[:5], {}, "In 'noise': Finding groups takes at least"),
        (lambda table: table, {"table": {"exclude": "typo"}}, "None of the tables has"),
        (lambda table: table, {"weights": [1, 2]}, "one weight for each of the 3 tables"),
    ],
)
def test_refusals_name_the_table(change, options, words):
    tables, _ = assays(20, 0)
    tables["noise"] = change(tables["noise"])
    with pytest.raises(comitia.InvalidInput, match=words):
        comitia.cluster(tables, test=False, committee={"members": 3}, **options)


def test_weights_follow_the_mean_correlation_between_members():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    sources = [
        np.where(rng.random((120, 4)) < noise, rng.integers(3, size=(120, 4)), truth[:, None])
        for noise in (0.1, 0.5, 1)
    ]
    pairs = np.triu_indices(120, 1)
    together = [np.equal.outer(member, member)[pairs] for member in np.hstack(sources).T]
    expected = np.corrcoef(together).reshape(3, 4, 3, 4).mean(axis=(1, 3)).clip(min=0).sum(axis=1)
    found = source_weights([LabelledRows(labels, np.arange(120)) for labels in sources])
    assert found == pytest.approx(expected / expected.sum(), abs=0.01)


def test_two_columns_of_noise_do_not_outvote_weak_groups():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    tables = [rng.normal(rng.normal(0, 1, (3, 20))[truth]), rng.normal(size=(120, 2))]
    found = comitia.cluster(tables, test=False)
    assert found.support[1].weight < 0.1
    assert ari(truth, found.labels) > 0.9
