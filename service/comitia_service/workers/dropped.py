"""The front page's body: one line of JSON that lists the files, and then their bytes in turn.

Unlike a form, this needs no parsing in the API process. Unlike a query, it puts no name in a URL.
"""

import mmap
from itertools import accumulate, pairwise

from pydantic import Field

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters, Strict
from comitia.protocol.tables import TableOptions
from comitia.protocol.validation import refusing_invalid
from comitia.tables.formats.opening import check_uploaded
from comitia.tables.layout.several import by_file_name
from comitia.tables.source import Source
from comitia_service.workers.body import Body


class File(Strict):
    name: str = Field(min_length=1, max_length=4096, description="A name only: it is never opened.")
    size: int = Field(ge=0)


class Manifest(TableOptions, ConsensusParameters):
    files: list[File] = Field(min_length=1, fail_fast=True)


def dropped_files(body: Body, limits: Limits) -> tuple[Source, Manifest]:
    """One file's bytes, or several under the names that the command line would give them."""
    with body.path.open("rb") as file:
        line = file.readline(limits.max_json_bytes + 1)
        limits.check_json(len(line))
        with refusing_invalid(Manifest):
            manifest = Manifest.model_validate_json(line)
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    limits.check("max_members", len(manifest.files), "files")
    bounds = list(accumulate((each.size for each in manifest.files), initial=len(line)))
    if bounds[-1] != len(data):
        raise InvalidInput("invalid_request", "The files are not of the sizes that were stated.")
    parts = [data[start:end] for start, end in pairwise(bounds)]
    for each, part in zip(manifest.files, parts, strict=True):
        check_uploaded(part, each.name, limits)
    if len(parts) == 1:
        return parts[0], manifest
    # From the root, a name cannot be taken for `~user`, or bring in the working folder's name.
    return by_file_name([f"/{each.name.lstrip('/')}" for each in manifest.files], parts), manifest
