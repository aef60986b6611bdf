"""The generators by name."""

from typing import Any

from pydantic import ValidationError

from comitia.committees.clusterer import Clusterer
from comitia.committees.fukunaga import Fukunaga
from comitia.committees.generator import Generator
from comitia.committees.grid import RegularGrid
from comitia.committees.hyperplanes import Hyperplanes
from comitia.committees.kmeans import KMeans
from comitia.committees.valley import ValleyHyperplanes
from comitia.protocol.errors import InvalidInput

GENERATORS: dict[str, type[Generator]] = {
    kind.name: kind for kind in (KMeans, Hyperplanes, RegularGrid, ValleyHyperplanes, Fukunaga)
}


def resolve(generator: Any, options: dict[str, Any]) -> list[Generator]:
    """A name, a generator, a scikit-learn clusterer or a list of them, with their options.

    In a mixture, each takes the options that it has.
    """
    parts = [
        _kind(part) for part in (generator if isinstance(generator, list | tuple) else [generator])
    ]
    if not parts:
        raise InvalidInput("unknown_generator", "The list of generators is empty.")
    known = {option for kind, _ in parts for option in kind.model_fields}
    for option in options.keys() - known:
        names = " or ".join(kind.name for kind, _ in parts)
        raise InvalidInput("bad_options", f"The {names} generator has no option {option!r}.")
    try:
        return [
            kind(**given | {key: options[key] for key in options.keys() & kind.model_fields.keys()})
            for kind, given in parts
        ]
    except ValidationError as error:
        fault = error.errors()[0]
        option = f" {fault['loc'][0]!r}" if fault["loc"] else ""
        raise InvalidInput(
            "bad_options", f"Bad generator option{option}: {fault['msg']}."
        ) from None


def _kind(part: Any) -> tuple[type[Generator], dict[str, Any]]:
    if isinstance(part, Generator):
        return type(part), dict(part)
    if hasattr(part, "fit_predict") and not isinstance(part, type):
        return Clusterer, {"estimator": part}
    if isinstance(part, str) and part in GENERATORS:
        return GENERATORS[part], {}
    raise InvalidInput(
        "unknown_generator",
        f"There is no generator {part!r}. Choose from {', '.join(GENERATORS)}; in Python, an "
        "instance of any scikit-learn clusterer will do too.",
    )
