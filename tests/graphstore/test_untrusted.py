"""The layers behind the text screen, each given queries that the screen would have stopped."""

import time

import neo4j
import pytest
from neo4j.exceptions import Neo4jError

from scenekb.errors import InvalidInput, TooLarge
from scenekb.graphstore.untrusted import Limits, run_untrusted
from scenekb.services.databases import open_databases
from scenekb.services.supervisor import processes_of
from scenekb.settings import Settings
from tests.loopback import recording_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("untrusted")


@pytest.fixture(scope="module")
def driver(home):
    with (
        open_databases(Settings(home=home, postgres_url="unused")) as endpoints,
        neo4j.GraphDatabase.driver(
            endpoints.neo4j_uri, auth=(endpoints.neo4j_user, endpoints.neo4j_password)
        ) as driver,
    ):
        driver.execute_query("CREATE CONSTRAINT FOR (n:Object) REQUIRE (n.map, n.id) IS UNIQUE")
        driver.execute_query("CREATE INDEX FOR (n:Object) ON n.label")
        driver.execute_query("CREATE TEXT INDEX FOR (n:Object) ON n.label")
        driver.execute_query("CREATE POINT INDEX FOR (n:Object) ON n.position")
        driver.execute_query("""CREATE (:Object {map: 'm', id: 'a', label: 'mug', position: point({x: 1, y: 2, z: 3})})
            -[:ON {gap: 0.5}]->(:Object {map: 'm', id: 'b', label: 'table'})<-[:CONTAINS]-(:Room {id: 'r'})""")
        driver.execute_query("CALL db.awaitIndexes()")
        yield driver


def run(driver, query, limits=None, **parameters):
    return run_untrusted(driver, query, parameters, limits or Limits())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH (a:Object {map: 'm', id: 'a'})-[:ON]->(b) RETURN b.label", "table"),
        ("MATCH (a:Object {map: 'm', id: 'a'}), (b:Object {map: 'm', id: 'b'}) RETURN EXISTS { (a)--(b) }", True),
        ("MATCH (a:Object) WHERE a.label CONTAINS 'u' OR a.label ENDS WITH 'g' OR a.label > 'x' RETURN a.id", "a"),
        ("MATCH (a:Object) WHERE point.distance(a.position, point({x: 1, y: 2, z: 3})) < 1 RETURN a.id", "a"),
        ("MATCH (n:Object|Room) RETURN count(n)", 3),
        ("MATCH (n:Object&!Room) WHERE NOT (n)-[:ON]->() OR n.id = 'z' RETURN n.id", "b"),
        ("MATCH ()-[r:ON|CONTAINS]-() RETURN count(DISTINCT r)", 2),
        ("MATCH ()-[r:ON]->() RETURN count(r)", 1),
        ("MATCH (r:Room) OPTIONAL MATCH (r)-[:ON]->(x) RETURN x", None),
        ("MATCH (r:Room)-[*1..3]-(x {label: 'mug'}) RETURN DISTINCT x.id", "a"),
        ("MATCH (r:Room)-[*1..3]-(x) RETURN count(DISTINCT x)", 2),
        ("MATCH (a {id: 'a'}), (r:Room), p = shortestPath((a)-[*]-(r)) WHERE length(p) > 1 RETURN length(p)", 2),
        ("MATCH p = SHORTEST 2 (:Room)((x)--(y) WHERE x.id <> y.id)+({id: 'a'}) RETURN length(p)", 2),
        ("MATCH (:Room)((x)--(y)--(z)){1,2}(e) RETURN e.id", "a"),
        ("MATCH (n:Object) CALL (n) { MATCH (n)--(m) RETURN count(m) AS k } RETURN k ORDER BY k SKIP 1 LIMIT 1", 2),
        ("MATCH (n:Room) RETURN [(n)-->(m) | m.id] UNION RETURN ['b'] AS `[(n)-->(m) | m.id]`", ["b"]),
        ("MATCH (n:Room) WITH elementId(n) AS e MATCH (m) WHERE elementId(m) = e RETURN m.id", "r"),
    ],
)
def test_every_way_of_reading_is_allowed(driver, query, expected):
    assert run(driver, query).rows == [[expected]]


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Object)",
        "MATCH (n) SET n.label = 'x'",
        "MATCH (n) CALL (n) { DETACH DELETE n }",
        "MATCH (n) FOREACH (x IN [1] | REMOVE n.label)",
        "UNWIND [1] AS x CALL (x) { RETURN 1 AS y } IN TRANSACTIONS RETURN y",
        "CREATE INDEX FOR (n:Room) ON n.label",
        "CALL dbms.killConnections([])",
        "CALL dbms.listConfig()",
        "CALL db.clearQueryCaches()",
        "CALL db.stats.collect('QUERIES')",
        "CALL db.labels() YIELD label CALL dbms.listConfig() YIELD name RETURN name",
        "SHOW TRANSACTIONS",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "SHOW SETTINGS",
        "USE system SHOW DATABASES",
        "USE system RETURN 1",
        "SHOW USERS",
        "CREATE USER guest SET PASSWORD 'a long enough password'",
    ],
)
def test_the_plan_check_refuses_all_else(driver, query):
    with pytest.raises(InvalidInput):
        run(driver, query)
    assert run(driver, "MATCH (n) RETURN n.label ORDER BY n.id").rows == [["mug"], ["table"], [None]]


def test_neither_the_plan_check_nor_the_server_lets_a_query_load_anything(driver, home, tmp_path):
    for path in (tmp_path / "private.csv", home / "neo4j" / "import" / "private.csv"):
        path.write_text("private\n")
    query = "LOAD CSV FROM $url AS row RETURN row"
    with recording_server(body=b"private\n") as (url, requests):
        ftp_url = url.replace("http", "ftp")
        for source in ((tmp_path / "private.csv").as_uri(), "file:///private.csv", f"{url}/a.csv", f"{ftp_url}/a.csv"):
            with pytest.raises(InvalidInput, match="LoadCSV"):
                run(driver, query, url=source)
            with (
                pytest.raises(Neo4jError, match=r"allow_csv_import_from_file_urls|blocked"),
                driver.session() as session,
            ):
                session.run(query, url=source).data()
    assert requests == []


def test_values_become_json(driver):
    query = """MATCH p = (a {id: 'a'})-[r:ON]->(b) RETURN a, r, p, date('2020-01-02'),
        datetime('2020-01-02T03:04:05Z'), duration('PT90S'), {nan: [0.0 / 0.0]}, $raw"""
    [[node, edge, path, *others]] = run(driver, query, raw=b"abc").rows
    assert node["labels"] == ["Object"]
    assert node["properties"]["position"] == {"x": 1, "y": 2, "z": 3, "srid": 9157}
    assert (edge["type"], edge["start"], edge["properties"]) == ("ON", node["element_id"], {"gap": 0.5})
    assert path["relationships"] == [edge]
    assert [step["element_id"] for step in path["nodes"]] == [edge["start"], edge["end"]]
    assert others == ["2020-01-02", "2020-01-02T03:04:05.000+00:00", "PT1M30S", {"nan": ["NaN"]}, "YWJj"]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("RETURN 1 +", "Invalid input"),
        ("RETURN 1 / 0", "by zero"),
        ("RETURN $absent", "absent"),
        ("RETURN date('+99999-01-01')", "out of range"),
    ],
)
def test_a_mistake_is_the_callers_error(driver, query, reason):
    with pytest.raises(InvalidInput, match=reason):
        run(driver, query)


def test_rows_are_capped(driver):
    query = "UNWIND range(1, $count) AS x RETURN x"
    assert not run(driver, query, Limits(rows=3), count=3).truncated
    result = run(driver, query, Limits(rows=3), count=10**9)
    assert (result.rows, result.truncated) == ([[1], [2], [3]], True)


def test_bytes_are_capped_even_within_one_row(driver):
    result = run(driver, "UNWIND range(1, 1000) AS x RETURN $text", Limits(bytes=10_000), text="x" * 1000)
    assert result.truncated
    assert 5 <= len(result.rows) <= 10
    with pytest.raises(TooLarge, match="One row"):
        run(driver, "RETURN range(1, 1000000)", Limits(bytes=10_000))
    assert run(driver, "RETURN 1").rows == [[1]]


def test_time_is_capped(driver):
    with pytest.raises(TooLarge, match="was stopped"):
        run(driver, "UNWIND range(1, 100000000000) AS x RETURN count(x)", Limits(seconds=0.5))


@pytest.mark.parametrize(
    "query",
    [
        "UNWIND range(1, 100000000) AS x RETURN size(collect(toString(x)))",
        "RETURN size(reduce(s = 'x', i IN range(1, 40) | s + s))",
        "RETURN reduce(a = [], i IN range(1, 500) | [a])",
    ],
)
def test_memory_is_capped_and_the_server_survives(driver, home, query):
    before = processes_of(home / "neo4j")
    with pytest.raises(TooLarge, match=r"memory|nests"):
        run(driver, query, Limits(seconds=120))
    assert run(driver, "RETURN 1").rows == [[1]]
    assert processes_of(home / "neo4j") == before


@pytest.mark.parametrize(
    "query", ["RETURN $text =~ '(.*a){30}b'", "RETURN reduce(sum = 0, i IN range(1, 2000000000) | sum + size($text))"]
)
def test_a_query_that_ignores_its_timeout_is_stopped_with_no_restart(driver, home, query):
    before = processes_of(home / "neo4j")
    driver.execute_query(f"EXPLAIN {query}", text="a" * 60)
    with pytest.raises(TooLarge, match="was stopped"):
        run(driver, query, Limits(seconds=1), text="a" * 60)
    while driver.execute_query("SHOW TRANSACTIONS YIELD metaData WHERE metaData.scenekb IS NOT NULL").records:
        time.sleep(0.1)
    assert run(driver, "MATCH (n) RETURN count(n)").rows == [[3]]
    assert processes_of(home / "neo4j") == before
