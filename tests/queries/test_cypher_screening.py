import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenekb.errors import InvalidInput, ScenekbError, TooLarge
from scenekb.queries.cypher.parameters import check_parameters
from scenekb.queries.cypher.screening import screen


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label;",
        "// what is loaded?\r\nmatch (n) return n.load, n.use, n.show, count(*) AS load",
        "MATCH (n:Use {show: $call}) RETURN n.call, n.`USE`, 'LOAD CSV; CALL db.labels()' /* SHOW */",
        "CALL { MATCH (n) RETURN n } CALL (n) { RETURN 1 AS one } RETURN n",
        r"RETURN 'it\'s', 'caf\u00e9', 'C:\\users', '杯子', 'see http://example.invalid'",
        "MATCH (a), (b) WHERE a.open AND (b.open) RETURN point.distance(a.position, b.position), date.truncate('day')",
        "CALL db.schema.visualization",
        "call db . labels() YIELD label CALL db.propertyKeys() YIELD propertyKey RETURN label, propertyKey",
        "RETURN [1, 2, 3][0..size([1])], 1.5 * (2)",
    ],
)
def test_reading_passes(query):
    screen(query)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("", "empty"),
        ("/* nothing */", "empty"),
        ("CREATE (n)", "read-only"),
        ("LOAD CSV FROM $url AS row RETURN row", "read-only"),
        ("WITH 1 AS as lOaD/**/ // \r CsV FROM $url AS row RETURN row", "LOAD CSV"),
        ("WITH '//' AS a, '\\\\' AS b LOAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        ("WITH 1 AS `a``'` LOAD CSV FROM $url AS row RETURN row //'", "LOAD CSV"),
        (r"WITH 1 AS a \u004COAD CSV FROM $url AS row RETURN row", "hex digits"),
        (r"WITH 'a\u0027 AS a LOAD CSV FROM $url AS row RETURN row //'", "hex digits"),
        (r"WITH 1 AS a //\u+00a LOAD CSV FROM $url AS row RETURN row", "hex digits"),
        ("CALL dbms.listConfig()", "procedures"),
        ("MATCH (n) CALL /* { */ `db`.`labels` YIELD label RETURN label", "procedures"),
        ("RETURN apoc.cypher.runFirstColumnSingle('x', {})", "own functions"),
        ("RETURN `apoc` . /**/ `util.sleep` (1)", "own functions"),
        ("SHOW TRANSACTIONS", "read-only"),
        ("TERMINATE TRANSACTIONS 'x'", "read-only"),
        ("USE system RETURN 1", "read-only"),
        ("CALL { USE system RETURN 1 AS one } RETURN one", "USE"),
        ("RETURN 1 AS one UNION use system RETURN 1 AS one", "USE"),
        ("PROFILE RETURN 1", "read-only"),
        ("CALL db.labels.more()", "procedures"),
        ("CALL db.labels() YIELD label CALL dbms.listConfig() YIELD name RETURN name", "procedures"),
        ("RETURN db.labels()", "own functions"),
        ("CYPHER runtime=legacy RETURN 1", "read-only"),
        ("RETURN 1; RETURN 2", "one query"),
        ("RETURN 'open", "never closed"),
        ("RETURN 1 /* open", "never closed"),
    ],
)
def test_refusals_give_their_reason(query, reason):
    with pytest.raises(InvalidInput, match=reason):
        screen(query)


@pytest.mark.parametrize("query", ["RETURN " + "1+" * 20_000 + "1", "RETURN " + "[" * 40 + "]" * 40])
def test_size_and_nesting_are_limited(query):
    with pytest.raises(TooLarge):
        screen(query)


@given(st.text("'\"`\\/*\n ;.(a", max_size=30))
def test_a_clause_is_seen_after_any_string_and_never_inside_one(text):
    literal = "'" + text.replace("\\", "\\\\").replace("'", "\\'") + " LOAD CSV '"
    screen(f"RETURN {literal}")
    with pytest.raises(InvalidInput, match="LOAD CSV"):
        screen(f"WITH {literal} AS a LOAD CSV FROM $url AS row RETURN row")


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize("value", [2**63, {"a": [-(2**70)]}, nested(40), "x" * 2**21], ids=range(4))
def test_parameters_that_neo4j_cannot_take_are_refused(value):
    with pytest.raises(ScenekbError, match="parameter"):
        check_parameters({"value": value})
