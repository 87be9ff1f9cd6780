"""Prometheus metrics. Those of maps are read from the stores at each scrape, so any API process can give them."""

import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenekb.errors import Unavailable
from scenekb.graphstore.store import Store
from scenekb.ingest import arrears


class _Stores(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily("scenekb_store_up", "Whether the database answers", labels=["store"])
        backlog = GaugeMetricFamily("scenekb_queue_backlog", "Frames and commands not yet mapped", labels=["map"])
        aside = GaugeMetricFamily("scenekb_frames_set_aside", "Frames that are stored and not mapped", labels=["map"])
        lag = GaugeMetricFamily("scenekb_projection_lag", "Revisions that Neo4j has yet to apply", labels=["map"])
        stale = GaugeMetricFamily("scenekb_map_out_of_date", "Whether a derived layer has failed", labels=["map"])
        for name, healthy in (health := self._store.health()).items():
            up.add_metric([name], healthy)
        with suppress(Unavailable):
            for map_row in self._store.maps():
                reader = self._store.reader_of(map_row)
                backlog.add_metric([map_row.name], reader.backlog())
                aside.add_metric([map_row.name], len(reader.set_aside()))
                stale.add_metric([map_row.name], bool(reader.record(*arrears.RECORD)))
                if health["neo4j"]:
                    projected = self._store.projector.projected_revision(map_row) or 0
                    lag.add_metric([map_row.name], max(0, map_row.revision - projected))
        yield from (up, backlog, aside, stale, lag)


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_Stores(store))
        ProcessCollector(registry=registry)
        self.requests = Histogram("scenekb_request_seconds", "Time to answer", ["route", "status"], registry=registry)
        self.dropped = Counter(
            "scenekb_frames_dropped", "Keyframes that robots had to drop", ["map"], registry=registry
        )


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, noted)
