"""Several methods, judged by ANMI."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from pydantic import Field

from comitia.protocol.answers import Candidate
from comitia.protocol.parameters import Strict


class Best(Strict):
    methods: list[str] = Field(
        ["average", "lwea", "mcla", "hbgf", "qmi", "voting", "greedy"],
        min_length=1,
        max_length=20,
        description="The methods to try, each with its default options.",
    )


class Scored(Protocol):
    @property
    def anmi(self) -> float: ...


Result = TypeVar("Result", bound=Scored)


def best(options: Best, run: Callable[[str], Result]) -> tuple[Result, list[Candidate]]:
    """Run several methods and keep the highest ANMI, which is not always the most accurate.

    Minaei-Bidgoli, Topchy and Punch 2004, section 4.3. The sum of the methods' costs.
    """
    winner, table = None, []
    for method in dict.fromkeys(options.methods):
        result = run(method)
        table.append(Candidate(method=method, anmi=result.anmi))
        if winner is None or result.anmi > winner.anmi:
            winner = result
    assert winner is not None
    return winner, table
