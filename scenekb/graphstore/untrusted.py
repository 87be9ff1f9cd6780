"""Runs a query that we did not write: its plan is checked first, then it runs read-only, capped, and is rolled back.

Neo4j Community gives every user full rights, and its READ mode still lets a query load files, call procedures and
end other transactions. So what the planner says that it will do is checked against a list of harmless operators.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import neo4j
from neo4j.exceptions import BrokenRecordError, DriverError, Neo4jError

from scenekb.errors import InvalidInput, ScenekbError, TooLarge, Unavailable
from scenekb.graphstore.json_values import to_json

_DATABASE = "neo4j"
# The private server's launcher watches transactions with this mark, for one that ignores its timeout.
_MARK = {"scenekb": "untrusted"}
_TIMEOUT_GRACE_S = 2.0
_READ_OPERATOR = re.compile(
    r"""
      (Union|Intersection|Subtraction)?NodeByLabels?Scan | AllNodesScan | NodeBy(Element)?IdSeek
    | (Asserting)?(Multi)?Node(Unique)?Index(Seek|SeekByRange|Scan|ContainsScan|EndsWithScan)
    | (Directed|Undirected)(AllRelationshipsScan | (Union)?RelationshipTypes?Scan | RelationshipBy(Element)?IdSeek
        | Relationship(Unique)?Index(Seek|SeekByRange|Scan|ContainsScan|EndsWithScan))
    | (Node|Relationship)CountFromCountStore | AssertSame(Node|Relationship)
    | (Optional|VarLength)?Expand\([\w,\ ]+\) | (Stateful)?ShortestPath(\([\w,\ ]+\))? | Repeat\(Trail\)
    | NullifyMetadata | ProjectEndpoints | Triadic(Build|Filter|Selection)
    | (Let)?(SelectOr)?(Anti)?SemiApply | (Anti)?ConditionalApply | (RollUp)?Apply | Argument(Tracker)? | Anti
    | Node(LeftOuter|RightOuter)?HashJoin | ValueHashJoin | CartesianProduct | (Ordered)?Union
    | (Eager|Ordered)Aggregation | (Ordered)?Distinct | (Partial)?(Sort|Top|Top1WithTies) | (Exhaustive)?Limit | Skip
    | Filter | Optional | Projection | CacheProperties | Unwind | Eager | PreserveOrder | Error
    | EmptyResult | ProduceResults
    """,
    re.VERBOSE,
)
READ_ONLY = "Cypher here is read-only"
SCHEMA_PROCEDURES = (
    *("db.labels", "db.relationshipTypes", "db.propertyKeys"),
    *("db.schema.visualization", "db.schema.nodeTypeProperties", "db.schema.relTypeProperties"),
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 10.0
    rows: int = 10_000
    bytes: int = 4 * 2**20


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


def run_untrusted(
    driver: neo4j.Driver, query: str, parameters: Mapping[str, Any], limits: Limits, explain: bool = False
) -> Rows:
    """With `explain`, the query is not run, and the rows are the steps of its plan."""
    try:
        with (
            driver.session(
                database=_DATABASE,
                default_access_mode=neo4j.READ_ACCESS,
                fetch_size=limits.rows + 1,
                notifications_min_severity="OFF",
            ) as session,
            # Not a managed transaction, which would retry a query that ran out of memory.
            session.begin_transaction(metadata=_MARK, timeout=limits.seconds) as transaction,
            _metered(transaction, limits) as wire,
        ):
            check_plan(planned := transaction.run(f"EXPLAIN {query}", dict(parameters)).consume())
            wire.bytes_left = limits.bytes
            rows = _plan_rows(planned.plan) if explain else _fetch(transaction.run(query, dict(parameters)), limits)
            if rows.truncated:
                wire.cut()  # a rollback would first read all that the server has sent
            transaction.rollback()
            return rows
    except Neo4jError as error:
        raise _explain(error, limits) from error
    except BrokenRecordError as error:
        raise InvalidInput("The result holds a date that is out of range. Return toString() of it.") from error
    except DriverError as error:
        raise Unavailable(
            "Neo4j is not answering; it may be restarting. Try again, with less data if this query needs much memory."
        ) from error


def check_plan(summary: neo4j.ResultSummary) -> None:
    if summary.query_type != "r" or summary.database != _DATABASE or not summary.plan:
        raise InvalidInput(f"{READ_ONLY}, and this query would change or administer the database.")
    for _depth, step in _steps(summary.plan):
        operator, _, database = step["operatorType"].partition("@")
        is_discovery = operator == "ProcedureCall" and step["args"]["Details"].partition("(")[0] in SCHEMA_PROCEDURES
        if not (is_discovery or _READ_OPERATOR.fullmatch(operator)) or database not in ("", _DATABASE):
            raise InvalidInput(f"{READ_ONLY}, and this query needs {operator}, which does more than read the graph.")


def _steps(plan: Any) -> Iterator[tuple[int, Any]]:
    """Each with its depth, and before those that feed it."""
    pending = [(0, plan)]
    while pending:
        depth, step = pending.pop()
        yield depth, step
        pending += [(depth + 1, child) for child in reversed(step.get("children", ()))]


def _plan_rows(plan: Any) -> Rows:
    rows = [
        [depth, step["operatorType"].partition("@")[0], step["args"].get("Details"), step["args"].get("EstimatedRows")]
        for depth, step in _steps(plan)
    ]
    return Rows(["depth", "operator", "details", "estimated_rows"], to_json(rows), truncated=False)


def _fetch(result: neo4j.Result, limits: Limits) -> Rows:
    columns = list(result.keys())
    rows: list[list[Any]] = []
    try:
        for record in result:
            if len(rows) == limits.rows:
                return Rows(columns, rows, truncated=True)
            rows.append(to_json(record.values()))
    except _TooManyBytes:
        if not rows:
            raise
        return Rows(columns, rows, truncated=True)
    return Rows(columns, rows, truncated=False)


class _TooManyBytes(TooLarge):
    pass


class _Wire:
    """Stands between the driver and its socket.

    The driver reads a whole row into memory before we see it, and has no setting that bounds a row or a wait.
    """

    def __init__(self, connection: Any, limits: Limits) -> None:
        self.socket = connection.inbox._socket
        self.cut = connection.kill
        self.bytes_left = Limits.bytes
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds + _TIMEOUT_GRACE_S

    def recv_into(self, buffer: memoryview, size: int) -> int:
        if self.bytes_left <= 0:
            self.cut()
            raise _TooManyBytes(f"One row is larger than {self._limits.bytes} bytes. UNWIND long lists into rows.")
        self.socket.set_read_timeout(max(self._deadline - time.monotonic(), 1e-3))
        try:
            received = self.socket.recv_into(buffer, size)
        except TimeoutError:
            self.cut()
            raise _too_slow(self._limits) from None
        self.bytes_left -= received
        return received


@contextmanager
def _metered(transaction: neo4j.Transaction, limits: Limits) -> Iterator[_Wire]:
    connection = transaction._connection  # private to the driver, whose version is pinned for this reason
    wire = _Wire(connection, limits)
    timeout = wire.socket.get_read_timeout()
    connection.inbox._socket = wire
    try:
        yield wire
    finally:
        connection.inbox._socket = wire.socket
        wire.socket.set_read_timeout(timeout)


def _too_slow(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The query ran for over {limits.seconds:g} s and was stopped. "
        "Narrow it with {map: $map}, a LIMIT, or an upper bound on the length of its paths."
    )


def _explain(error: Neo4jError, limits: Limits) -> ScenekbError:
    code = error.code or ""
    if "TimedOut" in code:
        return _too_slow(limits)
    if "Memory" in code or "StackOverFlow" in code:
        return TooLarge("The query needs too much memory. Narrow it, or aggregate instead of collecting and sorting.")
    if code.endswith("AccessMode"):
        return InvalidInput(f"{READ_ONLY}, and this query would change the database.")
    if ".Statement." in code or ".Request." in code or code.endswith("General.UnknownError"):
        return InvalidInput(f"Neo4j rejected the query: {error.message}")
    return Unavailable(f"Neo4j could not run the query: {error.message}")
