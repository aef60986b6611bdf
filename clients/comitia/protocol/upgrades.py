"""Whatever an earlier release stored, brought up to date as it is opened.

Every reader of stored JSON passes it through this module first, so that no other module needs to
know an old format. Each function takes parsed JSON, and leaves JSON of the current format as it is.
The database's own columns are upgraded by the service's migrations.
"""

import re
from collections.abc import Mapping
from typing import Any

Stored = Mapping[str, Any]

_MEMBER = r"member '(\d+)'"


def upgrade_notice(notice: Stored) -> Stored:
    """Release 0.1.0 kept only a warning's final wording, which gives members by their positions."""
    if notice.get("cause"):
        return notice
    message = notice["message"]
    cause = re.sub(f"{_MEMBER}(, {_MEMBER})*", "{members}", message)
    return {**notice, "cause": cause, "members": re.findall(_MEMBER, message)}


def upgrade_summary(summary: Stored) -> Stored:
    """Release 0.1.0 named no favoured k, and its evidence for each k did not add up to 1."""
    upgraded = {**summary, "warnings": list(map(upgrade_notice, summary["warnings"]))}
    choice = summary.get("k_choice")
    if choice and "favoured" not in choice:
        upgraded["k_choice"] = {**choice, "normalised": False}
    return upgraded


def upgrade_job_receipt(names: Stored) -> Stored:
    return {**names, "notices": list(map(upgrade_notice, names["notices"]))}


def upgrade_job_request(request: Stored) -> Stored:
    """A queued job may name the table option `impute`, which had no effect and is gone."""
    return {**request, "query": [pair for pair in request["query"] if pair[0] != "impute"]}


def upgrade_study_receipt(origin: Stored) -> Stored:
    """A receipt may also hold `impute`, among the options that its table was read with."""
    options = {name: value for name, value in origin.get("table", {}).items() if name != "impute"}
    return {**origin, "table": options}


def upgrade_terms(terms: Stored) -> Stored:
    """The terms of release 0.1.0 stated no version."""
    return {"version": 1, **terms}


def upgrade_credentials(held: Stored) -> Stored:
    """A party's file of format 1 carried the linking secret, which no step needs any more."""
    upgraded = {name: value for name, value in held.items() if name != "secret"}
    return upgraded | {"terms": upgrade_terms(held["terms"])}


def upgrade_run_inputs(inputs: Stored) -> Stored:
    """A run of format 1 kept no names for its rows, and its clusters have the job's own numbers."""
    if inputs.get("format", 1) != 1:
        return inputs
    return {**inputs, "format": 2, "numbers": [], "has_names": False}
