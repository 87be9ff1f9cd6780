"""Refuses parameters that Neo4j cannot take, or that are past the limits."""

import json
from collections.abc import Mapping
from typing import Any

from scenekb.errors import InvalidInput, TooLarge
from scenekb.graphstore.json_values import MAX_NESTING

MAX_PARAMETER_BYTES = 2**20


def check_parameters(parameters: Mapping[str, Any]) -> None:
    _check_value(dict(parameters), 0)
    if len(json.dumps(parameters)) > MAX_PARAMETER_BYTES:
        raise TooLarge(f"The parameters are larger than {MAX_PARAMETER_BYTES} bytes. Send them in several queries.")


def _check_value(value: Any, depth: int) -> None:
    if depth > MAX_NESTING:
        raise TooLarge(f"The parameters nest over {MAX_NESTING} deep. Pass flatter values.")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InvalidInput("A parameter does not fit Cypher's 64-bit integers. Pass it as a float or a string.")
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check_value(item, depth + 1)
