"""JSON and YAML files that describe a recording, checked against a model."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from scenekb.errors import InvalidInput, validation_message
from scenekb.sources.limits import MAX_DESCRIPTION_BYTES, check_bytes
from scenekb.sources.text import read_text

Model = TypeVar("Model", bound=BaseModel)


def read_json(path: Path, model: type[Model]) -> Model:
    return parse_json(read_text(path), model, path)


def parse_json(text: str | bytes, model: type[Model], name: object) -> Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise _described(error, name) from None


def read_yaml(path: Path, model: type[Model]) -> Model:
    check_bytes(len(text := read_text(path)), path, MAX_DESCRIPTION_BYTES)
    if (document := load_yaml(text, path)) is None:
        raise InvalidInput(f"{path} is empty. Save or export it again.")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise _described(error, path) from None


def load_yaml(text: str, name: object) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not valid YAML: {error}") from None


def _described(error: ValidationError, name: object) -> InvalidInput:
    return InvalidInput(f"{name} cannot be used. {validation_message(error.errors())}")
