import numpy as np
import pytest

from comitia import InvalidInput
from comitia.labelspace.committee import Committee
from comitia.studies.by_rows.fusion import fuse


def noisy(objects, members, clusters, seed, missing=0.0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(clusters, size=objects)
    shape = (objects, members)
    labels = np.where(rng.random(shape) < 0.15, rng.integers(clusters, size=shape), truth[:, None])
    labels[:, 1:][rng.random((objects, members - 1)) < missing] = -1
    return Committee.from_labels(labels), truth


@pytest.mark.parametrize("seed", range(24))
def test_no_cell_stays_small_and_large_cells_keep_their_rows(seed):
    rng = np.random.default_rng(seed)
    min_cell = int(rng.choice([2, 5, 11, 300]))
    objects = min_cell + rng.choice([0, 3, 200, 2_500])
    before, _ = noisy(objects, rng.integers(1, 12), rng.choice([2, 6, 400]), seed, seed % 2 / 2)
    after = fuse(before, min_cell)
    assert np.unique(after.codes, axis=0, return_counts=True)[1].min() >= min_cell
    assert after.codes.any(axis=1).all()
    _, cell, sizes = np.unique(before.codes, axis=0, return_inverse=True, return_counts=True)
    large = sizes[cell] >= min_cell
    assert np.array_equal(after.codes[large], before.codes[large])


def test_cells_are_no_larger_than_they_must_be_and_mix_no_groups():
    before, truth = noisy(600, 40, 4, seed=0)
    _, cell = np.unique(fuse(before, 5).codes, axis=0, return_inverse=True)
    assert len(set(cell)) > 600 / 6
    assert len(set(zip(cell, truth, strict=True))) == len(set(cell))


def test_a_stray_object_joins_a_large_cell_rather_than_other_strays():
    groups = np.repeat(np.arange(5), 11)
    labels = np.tile(groups[:, None], 6)
    labels[::11, 0] = 9
    assert (fuse(Committee.from_labels(labels), 5).codes == groups[:, None] + 1).all()


def test_the_order_of_rows_does_not_matter():
    committee, _ = noisy(1_500, 12, 5, seed=1)
    order = np.random.default_rng(0).permutation(len(committee))
    assert np.array_equal(fuse(committee.take(order), 5).codes, fuse(committee, 5).codes[order])


def test_fewer_objects_than_min_cell_are_refused():
    with pytest.raises(InvalidInput, match="min_cell"):
        fuse(Committee.from_labels(np.zeros((4, 2), int)), 5)
