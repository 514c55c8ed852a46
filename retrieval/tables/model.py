"""The base of payloads and rows, which reports a broken rule as the library's own error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from planner.checks import brief
from planner.errors import InputError
from retrieval.grammar.errors import GrammarError, SchemaError
from retrieval.tables.fields import FULL, QUICK, SUBJECT


class CheckedModel(BaseModel):
    """Frozen, and checked when it is built. Raises SchemaError, or GrammarError for a word."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        """Check the rules that span fields, and fill in those that follow from others."""

    @model_validator(mode="after")
    def _completed(self) -> Self:
        self._complete(vars(self))
        return self

    if not TYPE_CHECKING:  # which would lose pydantic's signatures

        def __init__(self, /, **fields):
            with _own_errors(type(self)):
                super().__init__(**fields)

        # Tells pydantic that nested models need not be built through this method.
        __init__.__pydantic_base_init__ = True

        @classmethod
        def model_validate(cls, *args, **options):
            with _own_errors(cls):
                return super().model_validate(*args, **options)

        @classmethod
        def model_validate_json(cls, *args, **options):
            with _own_errors(cls):
                return super().model_validate_json(*args, **options)


@contextmanager
def _own_errors(model: type[BaseModel]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise first_fault(error, model.__name__) from None


def first_fault(error: ValidationError, root: str) -> InputError:
    """Pydantic's first complaint, naming the path from `root` to the field, and the rule."""
    faults = [each for each in error.errors(include_url=False) if QUICK not in each["loc"]]
    # A misspelt field is both unknown and missing, and the first is the more useful to hear.
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    steps = [step for step in fault["loc"] if step != FULL]
    path = _path(root, steps)
    match fault["type"]:
        case "value_error":
            return at_path(path, fault["ctx"]["error"])
        case "missing":
            return SchemaError(f"{path} is missing")
        case "extra_forbidden" | "invalid_key":
            return SchemaError(f"{_path(root, steps[:-1])} has no field {brief(steps[-1])}")
    return SchemaError(f"{path}: {fault['msg']}, got {brief(fault['input'])}")


def at_path(path: str, error: Exception) -> InputError:
    """The error of a check, with the path of what it checked."""
    message = str(error)
    if message.startswith(SUBJECT):
        message = path + message.removeprefix(SUBJECT)
    else:
        message = f"{path}: {message.replace(SUBJECT, 'value', 1)}"
    return GrammarError(message) if isinstance(error, GrammarError) else SchemaError(message)


def _path(root: str, steps: Sequence[int | str]) -> str:
    return root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
