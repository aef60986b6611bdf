"""`comitia methods`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter

from comitia.cli.flags import with_flags
from comitia.cli.options import ConnectionFlags, Json

if TYPE_CHECKING:
    from comitia.protocol.answers import MethodInfo


@with_flags
def methods(
    connection: ConnectionFlags,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Describe only this one.")] = None,
    as_json: Json = False,
) -> None:
    """List the consensus methods, or describe one with its options.

    \b
    Examples:
      comitia methods
      comitia methods greedy
    """
    from comitia.cli import display

    with connection.client() as client:
        offered = client.methods().methods
    found = [method for method in offered if name in (None, method.name)]
    if not found:
        raise BadParameter(f"choose from {', '.join(m.name for m in offered)}", param_hint="NAME")
    if as_json:
        print(json.dumps({"methods": [method.model_dump(mode="json") for method in found]}))
    elif name:
        display.show_columns(_details(found[0]))
    else:
        display.show_columns([[m.name, m.description.split(". ")[0].rstrip(".")] for m in found])


def _details(method: "MethodInfo") -> list[list[str]]:
    exact = "always" if method.exact_cells is None else f"up to {method.exact_cells:,} cells"
    rows = [
        [method.name, " ".join(method.description.split())],
        ["paper", method.paper],
        ["cost", method.cost],
        ["exact", exact],
    ]
    options: Any = method.options.get("properties", {})
    for name, schema in options.items():
        default = json.dumps(schema.get("default"))
        rows.append([f"--option {name}=", f"{schema.get('description', '')} Default: {default}."])
    return rows
