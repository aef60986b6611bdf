"""The generators by name."""

from typing import Any

from comitia.committees.clusterer import Clusterer
from comitia.committees.fukunaga import Fukunaga
from comitia.committees.generator import FEATURE_SHARE_NAMES, Generator
from comitia.committees.grid import RegularGrid
from comitia.committees.hyperplanes import Hyperplanes
from comitia.committees.kmeans import KMeans
from comitia.committees.valley import ValleyHyperplanes
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableKeywords, refuse_misplaced
from comitia.protocol.validation import refusing_invalid

GENERATORS: dict[str, type[Generator]] = {
    kind.name: kind for kind in (KMeans, Hyperplanes, RegularGrid, ValleyHyperplanes, Fukunaga)
}


def resolve(generator: Any, options: dict[str, Any]) -> list[Generator]:
    """The generators that a name, a generator, a scikit-learn clusterer or a list of them gives.

    In a list, each generator takes those of the `options` that it has.
    """
    several = generator if isinstance(generator, list | tuple) else [generator]
    parts = [_kind(part) for part in several]
    if not parts:
        raise InvalidInput("unknown_generator", "The list of generators is empty.")
    options = {
        "feature_share" if name in FEATURE_SHARE_NAMES else name: value
        for name, value in options.items()
    }
    known = {option for kind, _ in parts for option in kind.model_fields}
    if unknown := sorted(options.keys() - known):
        refuse_misplaced(unknown, "table", TableKeywords)
        names = " or ".join(kind.name for kind, _ in parts)
        cause = f"The {names} generator has no option {unknown[0]!r}."
        raise InvalidInput("bad_options", cause, option=unknown[0])
    generators = []
    for kind, settings in parts:
        own = {name: value for name, value in options.items() if name in kind.model_fields}
        with refusing_invalid(kind, "bad_options", f"In the options of {kind.name}: "):
            generators.append(kind(**settings | own))
    return generators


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
