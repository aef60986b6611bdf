"""Each kernel beside the one-hot matrix that it stands for."""

from dataclasses import replace

import numpy as np
import pytest

from comitia.labelspace import blocks, coding
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee, code_labels


@pytest.fixture(params=[(0, 5), (1, 400), (2, 10**12)], ids=["narrow", "wide", "sparse"])
def case(request, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_WORK", 2_000)
    seed, top = request.param
    rng = np.random.default_rng(seed)
    labels = rng.integers(-top // 5 - 2, top, size=(700, 7))
    labels[:, 3] = -1
    columns = [column == value for column in labels.T for value in np.unique(column[column >= 0])]
    return labels, Committee.from_labels(labels), np.array(columns, float).T, rng


def test_counting(case):
    _labels, committee, one_hot, rng = case
    groups, sizes = rng.integers(-1, 4, size=700), rng.random(700)
    shares = (groups[:, None] == np.arange(4)) * sizes[:, None]
    assert np.allclose(replace(committee, sizes=sizes).counts(groups, 4), one_hot.T @ shares)
    assert np.allclose(committee.soft_counts(shares), one_hot.T @ shares, atol=1e-3)
    assert np.array_equal(committee.cluster_sizes, one_hot.sum(axis=0))
    assert np.array_equal(committee.n_labels, one_hot.sum(axis=1))
    assert np.array_equal(committee.one_hot().toarray(), one_hot)


@pytest.mark.parametrize("width", [1, 8, 19])
def test_looking_up(case, width):
    _labels, committee, one_hot, rng = case
    table = rng.normal(size=(one_hot.shape[1], width))
    assert np.allclose(committee.look_up(table), one_hot @ table, atol=1e-5)
    assert np.array_equal(committee.best(table), (one_hot @ table).argmax(axis=1))


def test_comparing(case):
    _labels, committee, one_hot, rng = case
    weights = rng.random(one_hot.shape[1])
    expected = one_hot * weights @ one_hot.T
    assert np.allclose(committee.agreement(weights), expected)
    assert np.allclose(committee.take(np.arange(5)).agreement(weights, committee), expected[:5])


def test_cells_are_the_distinct_rows(case):
    labels = case[0][case[3].integers(50, size=300)].clip(min=-1)
    cells = find_cells(Committee.from_labels(labels))
    _rows, first, sizes = np.unique(labels, axis=0, return_index=True, return_counts=True)
    assert sorted(zip(cells.rows, cells.sizes, strict=True)) == sorted(
        zip(first, sizes, strict=True)
    )
    assert np.array_equal(labels[cells.rows][cells.of_row], labels)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u2", "i4", "u8"])
@pytest.mark.parametrize("order", "CF")
def test_codes_stand_for_the_labels_in_any_integer_layout(dtype, order, tmp_path, monkeypatch):
    monkeypatch.setattr(coding, "SPILL_BYTES", 10)
    most = np.iinfo(dtype).max
    labels = np.array([[most, 0], [3, most - 1], [most, most], [0, 0]], dtype, order=order)
    committee, values = code_labels(labels, scratch=tmp_path)
    for column, codes, known in zip(labels.T, committee.codes.T, values, strict=True):
        assert known[codes - 1].tolist() == column.tolist()
    assert not list(tmp_path.iterdir())
