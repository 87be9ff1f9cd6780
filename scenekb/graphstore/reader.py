"""Reads one map. Everything returned is at least as new as `revision`."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple, TypeVar, get_args

import neo4j
import numpy as np
from pgvector import HalfVector

from scenekb.errors import Missing, other_embedder
from scenekb.graphstore import queue
from scenekb.graphstore.catalog import MapRow, find_map
from scenekb.graphstore.failures import explained
from scenekb.graphstore.mirrors import LEAST_MIRRORED, VectorMirrors
from scenekb.graphstore.postgres import Connection, Postgres, rows, snapshot
from scenekb.graphstore.projector import Projector
from scenekb.graphstore.revision_cache import RevisionCache
from scenekb.scene.deployment import Deployment
from scenekb.scene.frame import Keyframe
from scenekb.scene.graph import Edge, EdgeType, GraphDelta, HistoryKind, HistoryType, Node, NodeKind, Properties, Vector
from scenekb.scene.object_columns import ObjectColumns
from scenekb.scene.packing import unpack
from scenekb.scene.stored_frame import keyframe_of

S = TypeVar("S")
T = TypeVar("T")

_MOST_FOLLOWED = 5000  # past so many changes, reading everything again is as quick
_SPARE = 16  # more than were asked for are scored exactly, since the copy in memory rounds
_BATCH = 2000


class Hit(NamedTuple):
    id: str
    similarity: float
    baseline: float


class MapReader:
    def __init__(
        self,
        map_row: MapRow,
        postgres: Postgres,
        driver: neo4j.Driver,
        projector: Projector,
        cache: RevisionCache,
        mirrors: VectorMirrors,
    ) -> None:
        self.row, self._mirrors = map_row, mirrors
        self.name, self.model, self.revision = map_row.name, map_row.model, map_row.revision
        self._postgres, self._driver, self._projector, self._cache = postgres, driver, projector, cache
        self._pinned: Connection | None = None
        self._has_used_graph = False

    @contextmanager
    def snapshot(self) -> Iterator["MapReader"]:
        """A reader whose reads of PostgreSQL all see exactly its revision."""
        with self._postgres.own_connection() as connection, snapshot(connection):
            yield self.within(connection)

    def of_one_revision(self, answer: Callable[["MapReader"], T], free_tries: int = 3) -> T:
        """Answers again if the map changed meanwhile. In the end Neo4j is held at a snapshot, and so is the reader."""
        reader = self
        for _ in range(free_tries):
            result = answer(reader)
            with self._postgres.connection() as connection:
                latest = find_map(connection, self.name)
            if latest == reader.row and reader._graph_has_stood():
                return result
            reader = self._at(latest)
        with self._projector.in_step(self.name) as connection:
            held = self.within(connection)
            held._cache = RevisionCache()  # the shared one may be ahead
            return answer(held)

    def _graph_has_stood(self) -> bool:
        """Without a new revision, only a rebuild changes Neo4j."""
        return not self._has_used_graph or self._projector.projected_revision(self.row) == self.revision

    def within(self, snapshot_connection: Connection) -> "MapReader":
        reader = self._at(find_map(snapshot_connection, self.name))
        reader._pinned = snapshot_connection
        return reader

    def _at(self, map_row: MapRow) -> "MapReader":
        return MapReader(map_row, self._postgres, self._driver, self._projector, self._cache, self._mirrors)

    def _rows(self, statement: str, *parameters: Any) -> list[Any]:
        """The statement's first parameter is the map."""
        return self._any_rows(statement, self.row.id, *parameters)

    def _any_rows(self, statement: str, *parameters: Any) -> list[Any]:
        if self._pinned:
            return rows(self._pinned, statement, *parameters)
        return self._postgres.rows(statement, *parameters)

    def cached(self, key: Hashable, build: Callable[[], T]) -> T:
        return self._cache.get(self.row, key, lambda *_: build())

    def followed(self, key: Hashable, fetch: Callable[[Collection[str] | None], dict[str, T]]) -> Mapping[str, T]:
        """What `fetch(None)` gives, by node id. After a change, only the ids that it touched are fetched again.

        An entry may depend on its node, that node's vectors and its edges, and on nothing else.
        """

        def patch(old: dict[str, T], touched: set[str]) -> dict[str, T]:
            fresh = fetch(touched)
            if all(old.get(node_id) == fresh.get(node_id) for node_id in touched):
                return old
            return {node_id: entry for node_id, entry in old.items() if node_id not in touched} | fresh

        return self.patched(key, lambda: fetch(None), patch)

    def patched(self, key: Hashable, load: Callable[[], T], patch: Callable[[T, set[str]], T]) -> T:
        """After a small change, `patch` gets the earlier value and the nodes that changed or had an edge changed."""

        def renew(old: T | None, revision: int) -> T:
            if old is None or (touched := self._touched_after(revision)) is None:
                return load()
            return patch(old, touched) if touched else old

        return self._cache.get(self.row, key, renew)

    def derived(self, key: Hashable, source: S, derive: Callable[[S], T]) -> T:
        """Kept for as long as `source` is the same object, as that of `followed` is until a change concerns it."""

        def renew(old: tuple[S, T] | None, _revision: int) -> tuple[S, T]:
            return old if old and old[0] is source else (source, derive(source))

        return self._cache.get(self.row, key, renew)[1]

    def _touched_after(self, revision: int) -> set[str] | None:
        """None if they are many."""

        def load() -> set[str] | None:
            newer = "WHERE map_id = %s AND revision > %s ORDER BY revision LIMIT %s"
            statement = f"(SELECT id, id FROM nodes {newer}) UNION ALL (SELECT source, target FROM edges {newer})"
            found = self._any_rows(statement, *[self.row.id, revision, _MOST_FOLLOWED] * 2)
            return set(chain.from_iterable(found)) if len(found) < _MOST_FOLLOWED else None

        return self.cached(("touched", revision), load)

    @property
    def driver(self) -> neo4j.Driver:
        """Neo4j, once it has this revision: a stale graph never answers."""
        # Not a cached_property: in Python 3.11 all readers would share its lock, and hold it while they wait a turn.
        if not self._has_used_graph:
            self._projector.catch_up(self.row)
        self._has_used_graph = True
        return self._driver

    def cypher(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """For the product's own statements only."""
        with explained(), self.driver.session(database="neo4j", default_access_mode=neo4j.READ_ACCESS) as session:
            return [dict(record) for record in session.run(query, parameters, map=self.name)]

    def nearest(
        self,
        kind: str,
        vector: Any,
        model: str,
        limit: int | None = None,
        ids: Collection[str] | None = None,
        least_margin: float | None = None,
        by_margin: bool = True,
    ) -> list[Hit]:
        """Best first, by how far the cosine exceeds each vector's baseline, or else by the cosine itself."""
        if ids is None:
            self.prepare_search(kind)
        if not self._pinned and (mirror := self._mirrors.current(self.row, kind)):
            if mirror.model != model:
                raise other_embedder(mirror.model, model)
            if limit is None:
                return list(map(Hit._make, mirror.vectors.search(vector, None, ids, least_margin, by_margin)))
            ids = [key for key, *_ in mirror.vectors.search(vector, limit + _SPARE, ids, least_margin, by_margin)]
        return self._scan(kind, vector, model, limit, ids, least_margin, by_margin)

    def prepare_search(self, kind: str) -> None:
        self._mirrors.request(self.row, kind, count := self.vector_count(kind))
        if kind == "object" and count >= LEAST_MIRRORED:  # a search that finds no object goes on to these
            self.prepare_search("segment")
            self.prepare_search("surroundings")

    def vector_count(self, kind: str) -> int:
        if not self._pinned and (mirror := self._mirrors.current(self.row, kind)):
            return len(mirror.vectors)
        statement = "SELECT count(*) FROM vectors WHERE map_id = %s AND kind = %s"
        return self.cached(("vector count", kind), lambda: int(self._rows(statement, kind)[0][0]))

    def _scan(
        self,
        kind: str,
        vector: Any,
        model: str,
        limit: int | None,
        ids: Collection[str] | None,
        least_margin: float | None,
        by_margin: bool,
    ) -> list[Hit]:
        """Exact, in pgvector. Another model's vectors sort first."""
        only, listed = _only("key", ids)
        margin = f"CASE WHEN model = %s THEN -(embedding <#> %b) - {by_margin:d} * baseline ELSE 'Infinity' END"
        query = [model, HalfVector(vector)]
        if least_margin is not None:
            only, listed = f"{only} AND {margin} >= %s", [*listed, *query, least_margin]
        statement = f"""SELECT key, model, baseline, {margin} AS margin
            FROM vectors WHERE map_id = %s AND kind = %s {only} ORDER BY margin DESC, key LIMIT %s"""
        found = self._any_rows(statement, *query, self.row.id, kind, *listed, limit)
        if found and found[0][1] != model:
            raise other_embedder(found[0][1], model)
        return [Hit(key, margin + by_margin * baseline, baseline) for key, _, baseline, margin in found]

    def vectors(self, kind: str, ids: Collection[str] | None = None) -> dict[str, Vector]:
        only, listed = _only("key", ids)
        statement = f"SELECT key, model, embedding, baseline FROM vectors WHERE map_id = %s AND kind = %s {only}"
        return {
            key: Vector(model, embedding.to_numpy().astype(np.float32), baseline)
            for key, model, embedding, baseline in self._rows(f"{statement} ORDER BY key", kind, *listed)
        }

    def record(self, kind: str, key: str, default: Any = None) -> Any:
        return self.records(kind, [key]).get(key, default)

    def records(self, kind: str, keys: Collection[str] | None = None) -> dict[str, Any]:
        only, listed = _only("key", keys)
        statement = f"SELECT key, body FROM records WHERE map_id = %s AND kind = %s {only} ORDER BY key"
        return {key: unpack(body) for key, body in self._rows(statement, kind, *listed)}

    def record_keys(self, kind: str) -> list[str]:
        statement = "SELECT key FROM records WHERE map_id = %s AND kind = %s ORDER BY key"
        return self.cached(("keys", kind), lambda: [key for (key,) in self._rows(statement, kind)])

    def nodes(self, kind: NodeKind, ids: Collection[str] | None = None) -> dict[str, Properties]:
        only, listed = _only("id", ids)
        # Joined to nothing, the kind would draw the planner to the index on kinds, away from that on ids.
        wanted = "kind = %s" if ids is None else "kind || '' = %s"
        statement = f"SELECT id, properties FROM nodes WHERE map_id = %s AND {wanted} AND properties IS NOT NULL {only}"
        return {node_id: unpack(body) for node_id, body in self._rows(f"{statement} ORDER BY id", kind, *listed)}

    def edges(
        self,
        types: Collection[EdgeType],
        sources: Collection[str] | None = None,
        targets: Collection[str] | None = None,
    ) -> dict[Edge, Properties]:
        (from_only, from_ids), (to_only, to_ids) = _only("source", sources), _only("target", targets)
        statement = f"""SELECT source, type, target, properties FROM edges
            WHERE map_id = %s AND type || '' = ANY(%s) AND properties IS NOT NULL {from_only} {to_only}"""
        found = sorted(self._rows(statement, list(types), *from_ids, *to_ids))
        return {Edge(source, edge_type, target): unpack(body) for source, edge_type, target, body in found}

    def object_columns(self, ids: Collection[str] | None = None) -> ObjectColumns:
        """In the order of their ids."""
        only, listed = _only("id", ids)
        # With ids, the test of the outline keeps the planner to the index on those.
        wanted = "label IS NOT NULL" if ids is None else "outline IS NOT NULL"
        statement = f"""SELECT array_agg(id), array_agg(label), string_agg(outline, '')
            FROM (SELECT id, label, outline FROM nodes WHERE map_id = %s AND {wanted} {only} ORDER BY id) objects"""
        [(keys, labels, outlines)] = self._rows(statement, *listed)
        return ObjectColumns.of(keys or [], labels or [], outlines or b"")

    def has_more_objects_than(self, count: int) -> bool:
        statement = "SELECT 1 FROM nodes WHERE map_id = %s AND label IS NOT NULL OFFSET %s LIMIT 1"
        return self.cached(("more objects", count), lambda: bool(self._rows(statement, count)))

    def ids_after(self, kind: NodeKind, after: str, limit: int) -> list[str]:
        """In order, with those of nodes that have been removed."""
        statement = "SELECT id FROM nodes WHERE map_id = %s AND id > %s AND kind || '' = %s ORDER BY id LIMIT %s"
        return [key for (key,) in self._rows(statement, after, kind, limit)]

    def node_batches(self, kind: NodeKind) -> Iterator[dict[str, Properties]]:
        """As `nodes`, a few thousand at a time."""
        statement = "SELECT id, properties FROM nodes WHERE map_id = %s AND kind = %s AND properties IS NOT NULL"
        for batch in self._batches(f"{statement} ORDER BY id", kind):
            yield {key: unpack(body) for key, body in batch}

    def edge_batches(self, types: Collection[EdgeType]) -> Iterator[list[tuple[str, EdgeType, str]]]:
        statement = """SELECT source, type, target FROM edges
            WHERE map_id = %s AND type || '' = ANY(%s) AND properties IS NOT NULL ORDER BY 1, 2, 3"""
        return self._batches(statement, list(types))

    def _batches(self, statement: str, *parameters: Any) -> Iterator[list[Any]]:
        assert self._pinned, "only a snapshot can be read in batches"
        with self._pinned.cursor("batches", binary=True) as cursor:
            cursor.execute(statement, [self.row.id, *parameters])
            yield from iter(lambda: cursor.fetchmany(_BATCH), [])

    def labelled(self, labels: Collection[str], most_of_each: int | None = None) -> list[str]:
        """The objects that have one of these labels. A limit keeps the most confident."""
        statement = """SELECT array_agg(id) FROM unnest(%s::text[]) AS wanted (name), LATERAL (
            SELECT id FROM nodes WHERE map_id = %s AND label = name COLLATE "C"
            ORDER BY confidence DESC, id LIMIT %s) best"""
        return list(self._any_rows(statement, list(labels), self.row.id, most_of_each)[0][0] or []) if labels else []

    def edge_ends(
        self, edge_type: EdgeType, sources: Collection[str] | None = None, targets: Collection[str] | None = None
    ) -> tuple[list[str], list[str]]:
        """As `edges`, for when there may be very many: their sources, and their targets."""
        (from_only, from_ids), (to_only, to_ids) = _only("source", sources), _only("target", targets)
        statement = f"""SELECT array_agg(source), array_agg(target) FROM edges
            WHERE map_id = %s AND type || '' = %s AND properties IS NOT NULL {from_only} {to_only}"""
        [(starts, ends)] = self._rows(statement, edge_type, *from_ids, *to_ids)
        return starts or [], ends or []

    def changes_after(self, revision: int) -> GraphDelta:
        """What turns the graph of that revision into the present one, history aside."""
        changed = "WHERE map_id = %s AND revision > %s AND {} <> ALL(%s)"
        statement = f"SELECT id, kind, properties FROM nodes {changed.format('kind')} ORDER BY properties IS NOT NULL"
        nodes = self._rows(statement, revision, list(get_args(HistoryKind)))
        statement = f"SELECT source, type, target, properties FROM edges {changed.format('type')}"
        edges = self._rows(statement, revision, list(get_args(HistoryType)))
        return GraphDelta(
            {node_id: body and Node(kind, unpack(body)) for node_id, kind, body in nodes},
            {Edge(*edge): body and unpack(body) for *edge, body in edges},
        )

    def counts(self) -> dict[str, int]:
        statement = "SELECT kind, count(*) FROM nodes WHERE map_id = %s AND properties IS NOT NULL GROUP BY kind"
        return {kind: count for kind, count in self._rows(statement) if kind not in get_args(HistoryKind)}

    def crop(self, object_id: str) -> bytes:
        for (jpeg,) in self._rows("SELECT jpeg FROM crops WHERE map_id = %s AND key = %s", object_id):
            return bytes(jpeg)
        raise Missing(f"Map {self.name!r} has no picture of an object {object_id!r}.")

    def deployments(self) -> list[Deployment]:
        return sorted(map(Deployment.model_validate, self.records("deployment").values()), key=lambda d: d.number)

    def deployment(self, deployment_id: str) -> Deployment:
        if record := self.record("deployment", deployment_id):
            return Deployment.model_validate(record)
        names = ", ".join(repr(deployment.id) for deployment in self.deployments()[:10]) or "none"
        raise Missing(f"Map {self.name!r} has no deployment {deployment_id!r}. It has: {names}.")

    def keyframe(self, keyframe_id: int) -> Keyframe:
        with self._postgres.connection() as connection:
            stored = queue.stored_frame(connection, self.row.id, keyframe_id)
        return keyframe_of(keyframe_id, stored, self.record)

    def keyframe_ids(self, deployment: str | None = None) -> list[int]:
        """Of the keyframes whose images are kept, without those that are set aside."""
        only, listed = _only("deployment", None if deployment is None else [deployment])
        statement = f"SELECT id FROM keyframes WHERE map_id = %s AND body IS NOT NULL AND set_aside IS NULL {only}"
        return [keyframe_id for (keyframe_id,) in self._rows(f"{statement} ORDER BY id", *listed)]

    def backlog(self) -> int:
        with self._postgres.connection() as connection:
            return queue.backlog(connection, self.row.id)

    def set_aside(self, deployment: str | None = None) -> list[tuple[str, str, str]]:
        """Deployment, key and reason of each frame that is stored and not mapped."""
        only, listed = _only("deployment", None if deployment is None else [deployment])
        statement = "SELECT deployment, key, set_aside FROM keyframes WHERE map_id = %s AND set_aside IS NOT NULL"
        return self._rows(f"{statement} {only} ORDER BY id", *listed)

    def has_frames_of(self, deployment: str) -> bool:
        statement = "SELECT 1 FROM keyframes WHERE map_id = %s AND deployment = %s AND set_aside IS NULL LIMIT 1"
        return bool(self._rows(statement, deployment))


def _only(column: str, values: Collection[str] | None) -> tuple[str, list[Any]]:
    return ("", []) if values is None else (f"AND {column} = ANY(%b::text[])", [list(values)])
