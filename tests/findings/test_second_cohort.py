"""A new cohort: another scale, absent columns, novel rows, and whether clusters are found again."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score as ari

import comitia

MEANS = np.random.default_rng(0).normal(8, 1, (3, 120))


def expression(truth, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(MEANS[truth])).add_prefix("gene")


TRUTH = np.arange(90) % 3
NEW = expression(TRUTH, 2)


@pytest.fixture(scope="module")
def model():
    return comitia.cluster(expression(TRUTH, 1), k=3, test=False).model


@pytest.mark.parametrize("other_scale", [NEW * np.linspace(2, 9, 120) - 50, 2**NEW])
def test_another_scale_is_refused_and_then_rescaled(model, other_scale):
    with pytest.raises(comitia.InvalidInput, match="rescale=True") as refusal:
        model.assign(other_scale)
    assert refusal.value.code == "mostly_novel"
    placed = model.assign(other_scale, rescale=True)
    assert ari(TRUTH, placed.labels) == 1
    assert placed.novel.mean() < 0.1


def test_a_novel_row_has_no_more_confidence_than_a_guess(model):
    placed = model.assign(NEW + 6, allow_novel=True, memberships=True)
    assert placed.novel.all()
    assert np.allclose(placed.confidence, 1 / 3, atol=1e-3)
    assert np.allclose(placed.objects.memberships, 1 / 3, atol=1e-3)


def test_clusters_are_found_again_only_where_they_exist(model):
    def verdicts(table, **options):
        return sorted(each.verdict for each in model.assign(table, **options).replication)

    assert verdicts(NEW) == ["found again"] * 3
    assert verdicts(NEW[TRUTH < 2]) == ["found again", "found again", "too few objects"]
    cloud = np.random.default_rng(0).multivariate_normal(NEW.mean(), NEW.cov(), 90)
    for rescale in (False, True):
        assert "found again" not in verdicts(cloud, rescale=rescale, allow_novel=True)
    assert verdicts(NEW[:10]) == []


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, None])
def test_up_to_a_fifth_of_the_columns_may_be_absent(model, form):
    def lacking(count):
        kept = NEW.iloc[:, count:]
        return (
            anndata.AnnData(form(kept.values), var=pd.DataFrame(index=kept.columns))
            if form
            else kept
        )

    placed = model.assign(lacking(24))
    assert ari(TRUTH, placed.labels) == 1
    assert "absent_features" in [warning.code for warning in placed.warnings]
    with pytest.raises(comitia.InvalidInput, match="At most 20% of its 120"):
        model.assign(lacking(25))


def test_centred_features_in_smaller_units_are_refused():
    model = comitia.cluster(expression(TRUTH, 1) - 8, k=3, test=False).model
    with pytest.raises(comitia.InvalidInput, match="90 of the 90 rows"):
        model.assign((NEW - 8) / 100)
    assert not model.assign(NEW[TRUTH == 0] - 8).novel.all()


def test_batches_are_rescaled_one_by_one_and_do_not_mark_clusters():
    site = np.where(np.arange(90) % 2 | (TRUTH == 0) & (np.arange(90) < 45), "a", "b")
    shifts = 4 * (site == "a")[:, None] * (np.arange(120) < 30)
    found = comitia.cluster(
        (expression(TRUTH, 1) + shifts).assign(
            site=site, artefact=5 * (site == "a") + NEW["gene0"] - MEANS[TRUTH, 0]
        ),
        batch="site",
        k=3,
        test=False,
    )
    markers = found.markers.to_pandas().query("feature == 'artefact'")
    assert markers["auc"].between(0.35, 0.65).all()
    new = (3 * NEW - shifts).assign(site=np.char.add(site, "2"))
    placed = found.model.assign(new, rescale=True)
    assert ari(TRUTH, placed.labels) == 1
    assert placed.novel.mean() < 0.3
