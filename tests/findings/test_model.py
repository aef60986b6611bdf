import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.cluster import AgglomerativeClustering, KMeans

import comitia
from comitia.committees.registry import GENERATORS
from tests.consensus.committees import blobs, same_partition
from tests.findings.cohort import cohort
from tests.servers import environment


@pytest.fixture(scope="module")
def found(client):
    return client.cluster(cohort()[0], k=3, test=False)


@pytest.fixture(scope="module")
def path(found, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "cohort.model"
    found.model.save(path)
    return path


def test_fitted_rows_get_what_they_got_and_new_ones_their_groups(found, path):
    model = comitia.load_model(path)
    again, placed = model.assign(cohort()[0]), model.assign(cohort(300, 1)[0])
    assert np.array_equal(again.labels, found.labels)
    assert again.confidence == pytest.approx(found.confidence, abs=1e-4)
    assert (placed.labels == np.resize(found.labels[:3], 300)).mean() > 0.98
    assert placed.novel.mean() <= 0.05


def test_one_row_at_a_time_with_columns_in_any_order(found):
    new = cohort(42, 1)[0]
    whole = found.model.assign(new)
    for row in (0, 1, 4, 9):  # The last two have gaps.
        text = new[row : row + 1].assign(note="new").iloc[:, ::-1].to_csv(index=False)
        alone = found.model.assign(text.encode())
        assert (alone.ids, alone.labels[0]) == ([f"p1-{row}"], whole.labels[row])
        assert alone.confidence[0] == whole.confidence[row]


def test_other_units_and_unknown_categories_are_novel(found):
    new = cohort(42, 1)[0][:4].copy()
    new.loc[1, "mass"] *= 10
    new.loc[2, "site"] = "West"
    new.loc[3, "marker"] = 1e30
    assert found.model.assign(new).novel.tolist() == [False, True, True, True]


def test_missing_columns_are_named(found):
    placed = found.model.assign(cohort()[0].drop(columns="marker"))
    assert "lack the features 'marker'" in placed.warnings[0].cause
    with pytest.raises(comitia.InvalidInput, match="lack the features"):
        found.model.assign(cohort()[0][["patient", "marker"]])


def test_the_default_model_holds_no_row(client):
    X = np.r_[blobs([20, 20])[0], [[60.0, 0, 0, 0]]]
    found = client.cluster(X, k=2, test=False, committee={"find_wild": False})
    model, preparation = found.model, found.model.tables[""].labeller.preparation
    scaled, _ = preparation.rescale(found.fitted.tables[0].features, slice(None))
    held = [(model.tables[""].novelty.landmarks, scaled)]
    for member in model.tables[""].labeller.members:
        rows = member.view.of(preparation.scaling.reduce(scaled))
        held.append((member.rule.points.coordinates, rows))
    for points, rows in held:
        assert np.abs(points[:, None] - rows).max(axis=2).min() > 1e-3
    assert not model.holds_rows


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.filterwarnings("ignore:The model holds rows")
def test_every_generator_can_be_saved(client, tmp_path, generator, form):
    X = form(blobs([40, 40])[0])
    recipe = {
        "generator": generator,
        "members": 8,
        **({} if generator == "grid" else {"projection": 3}),
    }
    found = client.cluster(X, k=2, test=False, committee=recipe, confidence=False)
    found.model.save(tmp_path / "m")
    assert np.array_equal(comitia.load_model(tmp_path / "m").assign(X).labels, found.labels)


def test_a_generator_that_keeps_rows_says_so_and_one_that_needs_a_pickle_is_refused(
    client, tmp_path
):
    def save(generator):
        recipe = {"generator": generator, "members": 4}
        client.cluster(blobs([20, 20])[0], k=2, test=False, committee=recipe).model.save(
            tmp_path / "m"
        )

    with pytest.warns(UserWarning, match="holds rows of the data"):
        save(AgglomerativeClustering())
    with pytest.raises(comitia.InvalidInput, match="only as a pickle"):
        save(KMeans(2))


def rewritten(data, name, array):
    out = io.BytesIO()
    np.savez(out, **dict(np.load(io.BytesIO(data))) | {name: array})
    return out.getvalue()


def changed(data, name, change):
    return rewritten(data, name, change(np.load(io.BytesIO(data))[name]))


def packed(_data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(10**7))
    return out.getvalue()


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda data: b"", "bad_model"),
        (lambda data: data[: len(data) // 2], "bad_model"),
        (lambda data: data[:300] + bytes(40) + data[340:], "bad_model"),
        (lambda data: rewritten(data, "placer.table", np.zeros((3, 6), "f4")), "bad_model"),
        (lambda data: rewritten(data, "rule0.points", np.array([print], object)), "bad_model"),
        (lambda data: changed(data, "placer.labels", lambda old: old + 3), "bad_model"),
        (lambda data: changed(data, "placer.shares", lambda old: old[:-1]), "bad_model"),
        (packed, "bad_model"),
        (
            lambda data: rewritten(data, "header", np.frombuffer(b'{"format": 3}', "u1")),
            "newer_format",
        ),
    ],
)
def test_a_damaged_model_is_refused(path, tmp_path, damage, code):
    (tmp_path / "m").write_bytes(damage(path.read_bytes()))
    with pytest.raises(comitia.InvalidInput) as refusal:
        comitia.load_model(tmp_path / "m")
    assert refusal.value.code == code


def test_the_commands(service, tmp_path):
    def run(words, **env):
        command = [sys.executable, "-m", "comitia", *words.split()]
        return subprocess.run(
            command, cwd=tmp_path, env=environment(**env), capture_output=True, check=True
        )

    cohort()[0].to_csv(tmp_path / "old.csv", index=False)
    cohort(60, 1)[0].to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    done = run(
        "cluster old.csv --sweep 2-3 --model m --report r.html --json",
        url=service.url,
        api_key=service.key,
    )
    answer = json.loads(done.stdout)
    assert (answer["k"], answer["p_value"], len(answer["sweep"])) == (3, 0.01, 2)
    assert b"as categories" in done.stderr
    run("assign m new.csv -o placed.csv", url="http://127.0.0.1:1")
    placed = pd.read_csv(tmp_path / "placed.csv")
    assert list(placed) == ["id", "label", "confidence", "novel"]
    assert same_partition(placed["label"], cohort(60)[1])
