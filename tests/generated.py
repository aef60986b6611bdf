"""Requests that schemathesis makes up from the service's own description."""

import subprocess
import sys

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def generated_requests(service, token, folder, ids, *arguments):
    """With real `ids` for the path parameters, the requests get past the 404."""
    lines = ["[parameters]", *(f'{name} = "{value}"' for name, value in ids.items())]
    (folder / "schemathesis.toml").write_text("\n".join(lines))
    return subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {token}", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,fuzzing", "--generation-database", "none", "--no-shrink"),
            *("--suppress-health-check", "all", "--request-timeout", "120", *arguments),
        ],
        cwd=folder,
        capture_output=True,
        text=True,
    )
