"""Schema validation whose errors name the key, the value and the remedy."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bayesfit.errors import InputError, suggest


class Section(BaseModel):
    """A table of a config. Unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        if isinstance(content, dict) and (unknown := [key for key in content if key not in cls.model_fields]):
            raise ValueError(f"unknown key {unknown[0]!r}. {suggest(str(unknown[0]), cls.model_fields)}")
        return content


Schema = TypeVar("Schema", bound=BaseModel)


def validate(schema: type[Schema], content: Any) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join(map(_describe, error.errors()[:10]))) from None


def _describe(error: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}".removeprefix(": ")
    wanted = "should be a table, written { key = value }" if error["type"] == "model_type" else error["msg"]
    return f"{key} = {reprlib.repr(error['input'])}: {wanted.removeprefix('Input ')}."
