"""The way from a caller's Cypher to its rows."""

import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, Field

from scenekb.errors import Busy, InvalidInput
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.untrusted import Limits, Rows, run_untrusted
from scenekb.queries.cypher.parameters import check_parameters
from scenekb.queries.cypher.screening import screen, without_explain

MAX_CONCURRENT = 4
WAIT_FOR_TURN_S = 3.0
_DEFAULT_LIMITS = Limits()

_turns = threading.BoundedSemaphore(MAX_CONCURRENT)


class CypherResult(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    revision: int = Field(description="The one revision of the map that the query read")
    truncated: bool = Field(description="True if more rows were left out, at the limit on rows or on bytes")


def run_cypher(
    reader: MapReader,
    query: str,
    parameters: Mapping[str, Any] | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    lookups: Mapping[str, Callable[[MapReader], Any]] | None = None,
) -> CypherResult:
    """Run a read-only query with `$map` bound. The query can read every map, so the caller must be entitled to.

    `lookups` give further parameters, from the same revision as the rows.
    """
    bound, lookups = {"map": reader.name, **(parameters or {})}, lookups or {}
    if twice := sorted(lookups.keys() & (parameters or {})):
        raise InvalidInput(f"${twice[0][:50]} is given both as a parameter and as something to match. Rename one.")
    if bound["map"] != reader.name or "map" in lookups:
        raise InvalidInput("$map is always the map that is asked. Give your parameter another name.")
    query, explain = without_explain(
        query.removeprefix("\ufeff")
    )  # from a file that an editor saved with a byte order mark
    screen(query)
    check_parameters(bound)
    _check_unicode(query, bound | dict.fromkeys(lookups))

    def answer(map_now: MapReader) -> tuple[int, Rows]:
        looked_up = {name: look_up(map_now) for name, look_up in lookups.items()}
        return map_now.revision, run_untrusted(map_now.driver, query, bound | looked_up, limits, explain)

    if not _turns.acquire(timeout=WAIT_FOR_TURN_S):
        raise Busy(f"{MAX_CONCURRENT} Cypher queries are already running. Try again in a few seconds.")
    try:
        revision, result = reader.of_one_revision(answer, free_tries=1)
    finally:
        _turns.release()
    return CypherResult(columns=result.columns, rows=result.rows, revision=revision, truncated=result.truncated)


def _check_unicode(query: str, parameters: Mapping[str, Any]) -> None:
    try:
        json.dumps([query, parameters], ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise InvalidInput("The query or a parameter is not valid Unicode. Send it as UTF-8.") from error
