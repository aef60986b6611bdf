"""Every route of a study, tried by every role."""

import secrets

import pytest

from comitia.protocol.keys import token_digest

COORDINATOR, OWNERS = {"coordinator"}, {"owner", "another owner"}
PARTIES = COORDINATOR | OWNERS
KEYS = {"the creating key", "another key"}

# In an order in which the allowed calls leave the later ones something to act on.
ROUTES = [
    ("GET", "/{study_id}", PARTIES),
    ("GET", "/{study_id}/overlaps", PARTIES),
    ("GET", "/{study_id}/trail", PARTIES),
    ("GET", "/{study_id}/runs/{number}", COORDINATOR),
    ("GET", "/{study_id}/result", OWNERS),
    ("POST", "/{study_id}/runs", COORDINATOR),
    ("DELETE", "/{study_id}/runs/{number}", COORDINATOR),
    ("GET", "/{study_id}/keys", OWNERS),
    ("PUT", "/{study_id}/keys", OWNERS),
    ("PUT", "/{study_id}/coordinator", {"the creating key"}),
    ("PUT", "/{study_id}/contribution", OWNERS),
    ("DELETE", "/{study_id}/contribution", OWNERS),
    ("DELETE", "/{study_id}/owners/{owner}/token", COORDINATOR),
    ("POST", "/{study_id}/owners/{owner}/invitation", COORDINATOR),
    ("PUT", "/{study_id}/token", PARTIES | {"an unused invitation"}),
    ("GET", "", KEYS),
    ("POST", "", KEYS),
    ("DELETE", "/{study_id}", COORDINATOR | {"the creating key"}),
]


def test_the_table_lists_every_route(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    served = {(m.upper(), path) for path in paths if "studies" in path for m in paths[path]}
    assert served == {(method, f"/v1/studies{route}") for method, route, _ in ROUTES}


def test_each_route_admits_its_roles_and_no_other(service, new_study):
    study, other = new_study("abcd", joined="abc"), new_study()
    study.contribute("abc")
    study.coordinator.revoke("c")
    study.coordinator.run(k=3)
    tokens = {
        "none": None,
        "a made-up token": "guess",
        "a revoked token": study.file("c")["token"],
        "another study's owner": other.file("a")["token"],
        "another study's coordinator": other.file("coordinator")["token"],
        "an unused invitation": study.file("d")["code"],
        "another key": service.keys("create", "stranger").split()[-1],
        "owner": study.file("a")["token"],
        "another owner": study.file("b")["token"],
        "coordinator": study.file("coordinator")["token"],
        "the creating key": service.key,
    }
    parcel = study["a"].pack(study.draft("a"))
    bodies = {
        ("PUT", "/{study_id}/contribution"): {
            "content": b"".join(parcel.body),
            "params": parcel.upload.model_dump(exclude_none=True),
        },
        ("PUT", "/{study_id}/coordinator"): {
            "json": {"digest": token_digest(tokens["coordinator"])}
        },
        ("POST", ""): {"json": {"name": "another", "owners": ["x", "y"], "days": 1e-5}},
    }
    for method, route, allowed in ROUTES:
        path = "/v1/studies" + route.format(study_id=study.id, number=1, owner="c")
        for role in sorted(tokens, key=lambda role: role in allowed):
            request, fresh = bodies.get((method, route), {}), secrets.token_hex()
            if trades := route == "/{study_id}/token":
                request = {"json": {"digest": token_digest(fresh)}}
            headers = {"Authorization": f"Bearer {tokens[role]}"} if tokens[role] else {}
            if (method, route) == ("PUT", "/{study_id}/keys") and role in allowed:
                request = {
                    "json": {"copies": [study.raw(tokens[role], "GET", "/keys").json()["own"]]}
                }
            answer = study.http.request(method, path, headers=headers, **request)
            if role not in allowed:
                unowned = role == "another key" and answer.status_code == 404
                assert answer.status_code in (401, 403) or unowned, (method, route, role)
                assert set(answer.json()) == {"title", "status", "code", "cause", "detail"}
                continue
            assert answer.is_success, (method, route, role, answer.text)
            if trades:
                tokens[role] = fresh
            if (method, route, role) == ("GET", "", "another key"):
                assert answer.json() == {"studies": []}
            if (method, route) == ("DELETE", "/{study_id}"):
                break
    assert other.raw(service.key, "DELETE").status_code == 204


def test_an_owner_is_told_of_their_own_objects_only(study):
    study.contribute("a", rows=slice(0, 75))
    study.contribute("bc")
    study.coordinator.run(k=3)
    told = study.raw(study.file("a")["token"], "GET", "/result").json()
    assert len(told["labels"]) == len(told["confidence"]) == 75
    assert set(told) - {"labels", "confidence"} == {
        *("run", "digest", "k", "clusters", "owners", "agreement", "sweep", "warnings"),
        *("members", "method", "seed", "cells"),
    }
    assert told["cells"] is None
    assert len(told["members"]) == study.coordinator.status().owners[0].contribution.members
    assert set(told["confidence"]) <= {step / 20 for step in range(21)}
    (overlap,) = study["a"].overlaps()
    assert (overlap.owner, overlap.shared, overlap.pairs) == ("a", 70, None)


@pytest.mark.parametrize("route", ["/v1/jobs", "/v1/jobs?state=succeeded"])
def test_the_key_that_made_a_study_does_not_see_its_job(study, service, route):
    before = service.http.get(route).json()
    study.contribute("ab")
    study.coordinator.run(k=3)
    assert service.http.get(route).json() == before


def test_no_stored_folder_of_a_study_opens_as_a_job(study, service):
    before = set((service.data_dir / "blobs").iterdir())
    study.contribute("ab")
    study.coordinator.run(k=3)
    folders = set((service.data_dir / "blobs").iterdir()) - before
    assert len(folders) == 4
    for folder in folders:
        assert service.http.get(f"/v1/jobs/{folder.name}/result").status_code == 404
