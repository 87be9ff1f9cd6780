import asyncio

import pytest

from scenekb.cli.mcp_server import build_server
from tests.cli.agent import mcp_calls
from tests.inventory import WORKBENCH

pytestmark = pytest.mark.slow


def test_a_real_client_gets_answers_and_readable_errors(scene, service_home):
    scene.import_objects(WORKBENCH)
    typed = scene.ask("the mug on the table")["query"]
    calls = [
        ("list_maps", {}),
        ("find", {"map": scene.name, "text": "drill"}),
        ("query", {"map": scene.name, "query": typed}),
        ("cypher", {"map": scene.name, "query": "MATCH (o:Object {map: $map}) RETURN count(o)"}),
        ("plan", {"map": scene.name, "task": "fetch the drill"}),
        ("find", {"map": "no such map", "text": "drill"}),
    ]

    maps, found, queried, counted, planned, refused = mcp_calls(service_home, calls)
    assert maps.structured_content[scene.name]["Object"] == 3
    assert found.structured_content["matches"][0]["id"] == "drill"
    assert queried.structured_content["matches"][0]["id"] == "mug"
    assert counted.structured_content["rows"] == [[3]]
    assert planned.structured_content["matches"][0]["id"] == "drill"
    assert refused.is_error
    assert "There is no map named" in refused.content[0].text


def test_every_array_has_items_and_nothing_is_a_reference():
    """VS Code refuses the whole list of tools for the one, and Ollama drops the other."""

    def parts(schema):
        yield schema
        for each in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
            yield from parts(each)

    schemas = [tool.input_schema for tool in asyncio.run(build_server(None).list_tools())]
    found = [each for each in parts(schemas) if isinstance(each, dict)]
    arrays = [each for each in found if each.get("type") == "array"]
    assert arrays and all(each.get("items") for each in arrays) and not any("$ref" in each for each in found)
