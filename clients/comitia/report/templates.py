"""The templates of both reports. All text in them is escaped."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from comitia.protocol.messages import Notice, for_python
from comitia.report import wording
from comitia.report.figures.drawing import colour
from comitia.report.verdict import SAID


@cache
def templates(*packages: str) -> Environment:
    """Those of this package, and of any others that extend them."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each, ".") for each in ("comitia.report", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        fixed=lambda value: "\N{EN DASH}" if value is None else f"{value:.2f}",
        percent=lambda value: "<0.1%" if value < 0.001 else f"{value:.1%}",
        p_value=wording.p_value,
        count=wording.count,
        share=wording.share,
        series=wording.series,
        colour=colour,
        unsaid=_unsaid,
    )
    return environment


def _unsaid(warnings: list[Notice]) -> list[str]:
    """Those that the verdict has not given. Cures are for whoever ran it, not for its readers."""
    left = (each for each in warnings if each.code not in SAID)
    return [each.model_copy(update={"cures": []}).words(for_python) for each in left]
