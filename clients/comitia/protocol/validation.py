"""pydantic's complaints as Comitia's refusals, which say where the fault is and quote no value."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from comitia.protocol.errors import InvalidInput

Validated = TypeVar("Validated", bound=BaseModel)

_LONGEST_SHOWN_NAME = 30


def checked(
    model: type[Validated], values: Mapping[str, Any], code: str | None = None
) -> Validated:
    """A caller's keywords as a model. NumPy values and tuples count as Python values and lists."""
    with refusing_invalid(model, code):
        return model.model_validate(_plain(values))


@contextmanager
def refusing_invalid(
    model: type[BaseModel],
    code: str | None = None,
    where: str = "",
    row: int | None = None,
    *,
    repeat_names: bool = True,
) -> Iterator[None]:
    """Turn a failure to validate `model` into an `InvalidInput` about its first fault.

    Args:
        model: Its fields are listed when the fault is an unknown field.
        code: The refusal's code. Without one, the code says which kind of fault it is.
        where: Words that go before the cause, such as "In row 3 of the schema: ".
        row: The row that the refusal points to.
        repeat_names: Whether an unknown field's name may be repeated.
    """
    try:
        yield
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        if fault["type"] == "json_invalid":
            refusal = InvalidInput("invalid_json", f"{fault['msg']}. Check the body.")
        elif fault["type"] == "extra_forbidden":
            refusal = _unknown_field(str(fault["loc"][0]) if repeat_names else "", model)
        else:
            refusal = invalid_request(fault["loc"], fault["msg"])
        cause = where + refusal.message.cause
        raise InvalidInput(code or refusal.code, cause, option=refusal.option, row=row) from None


def invalid_request(location: tuple[int | str, ...], message: str) -> InvalidInput:
    """The refusal for one of pydantic's faults, given its location and its message."""
    message = message.removeprefix("Value error, ")
    if not location:
        return InvalidInput("invalid_request", f"{message[:1].upper()}{message[1:]}.")
    indices = "".join(f"[{step}]" for step in location[1:] if isinstance(step, int))
    cause = f"`{location[0]}{indices}`: {message}."
    return InvalidInput("invalid_request", cause, option=str(location[0]))


def _unknown_field(name: str, model: type[BaseModel]) -> InvalidInput:
    # An odd name may be a value that was sent in the wrong place, so it is not repeated.
    is_shown = name.isidentifier() and len(name) <= _LONGEST_SHOWN_NAME
    subject = f"`{name}`" if is_shown else "A field"
    known = ", ".join(each.alias or key for key, each in model.model_fields.items()) or "none"
    return InvalidInput("unknown_field", f"{subject} is not known here. The fields are: {known}.")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
