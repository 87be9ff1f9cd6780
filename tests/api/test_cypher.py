import asyncio
import json
import threading
from types import SimpleNamespace

import httpx
import pytest

from scenekb.api.routes import cypher as route
from scenekb.errors import Busy, InvalidInput, Missing
from scenekb.queries.cypher import run, run_cypher

ON = "MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label"
LABEL = "杯 'mug` \"}) DETACH DELETE a //"


@pytest.fixture
def table(scene):
    scene.import_objects(
        [
            {"id": "t", "label": "table", "box": {"min": [0, 0, 0], "max": [1, 1, 0.7]}},
            {"id": "m", "label": LABEL, "box": {"min": [0.4, 0.4, 0.7], "max": [0.5, 0.5, 0.8]}},
        ]
    )
    return scene


@pytest.mark.slow
def test_the_command_binds_the_map_and_parameters(table, cli):
    answer = json.loads(cli("cypher", ON, "--map", table.name, "--json").stdout)
    assert (answer["columns"], answer["rows"]) == (["a.label", "b.label"], [[LABEL, "table"]])
    assert answer["revision"] >= 1
    query = "MATCH (a:Object {map: $map, label: $label}) RETURN a.id AS id, $n + 1 AS n"
    printed = cli("cypher", query, "--map", table.name, "-p", f"label={LABEL}", "-p", "n=41").stdout
    assert printed.splitlines() == ["id  n", "--  --", "m   42"]


@pytest.mark.slow
def test_the_command_says_when_rows_are_left_out(table, cli):
    result = cli("cypher", "UNWIND range(1, 20000) AS x RETURN x", "--map", table.name, "--json")
    assert json.loads(result.stdout)["truncated"]
    assert "first 10000 rows" in result.stderr


@pytest.mark.slow
def test_a_write_is_refused_and_changes_nothing(table, cli):
    result = cli("cypher", "MATCH (n {map: $map}) DETACH DELETE n", "--map", table.name)
    assert (result.returncode, result.stdout) == (1, "")
    assert "read-only" in result.stderr
    assert table.cypher(ON)["rows"] == [[LABEL, "table"]]


@pytest.mark.slow
def test_bad_requests(table, client):
    with pytest.raises(Missing):
        client.map("no such map").cypher("RETURN 1")
    with pytest.raises(InvalidInput, match=r"\$map"):
        table.cypher("RETURN $map", map="another")
    with pytest.raises(InvalidInput, match=r"(?i)unicode"):
        body = r'{"query": "RETURN $a", "parameters": {"a": "\ud800"}}'
        table.request("POST", "cypher", content=body, headers={"Content-Type": "application/json"})
    assert httpx.post(f"{client.url}{table.path}/cypher", json={"query": ON}, trust_env=False).status_code == 401


def test_a_query_past_the_concurrency_cap_is_told_to_wait(monkeypatch):
    monkeypatch.setattr(run, "WAIT_FOR_TURN_S", 0.01)
    for _ in range(run.MAX_CONCURRENT):
        assert run._turns.acquire(blocking=False)
    try:
        with pytest.raises(Busy):
            run_cypher(SimpleNamespace(name="m"), "RETURN 1")
    finally:
        run._turns.release(run.MAX_CONCURRENT)


def test_one_token_cannot_take_every_turn(monkeypatch):
    monkeypatch.setattr(route, "WAIT_FOR_TURN_S", 0.05)
    monkeypatch.setattr(route, "run_cypher", lambda *_, **__: ended.wait(30))
    ended, request = threading.Event(), route.CypherRequest(query="RETURN 1")

    async def crowd():
        callers = [route.cypher(None, None, SimpleNamespace(name=name), request) for name in "aaaab"]
        tasks = [asyncio.create_task(caller) for caller in callers]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    assert [isinstance(answer, Busy) for answer in asyncio.run(crowd())] == [False, False, False, True, False]
