import re
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import httpx
import pytest

from scenekb.client import Client
from scenekb.errors import Forbidden, InvalidInput, Missing, TooLarge, Unauthorized, Unavailable
from tests.inventory import MUG, TABLE, WORKBENCH

pytestmark = pytest.mark.slow

OPEN = {"/", "/health", "/ready"}
SIGNING_IN = "/sign-in-codes", "/session"  # open to any token, whose rights they pass on


@pytest.fixture
def holder(client):
    """Gives a client that holds a new token."""
    names = []

    def issue(role, maps):
        names.append(uuid.uuid4().hex)
        return Client(
            client.url, client.request("POST", "/tokens", json={"name": names[-1], "role": role, "maps": maps})["token"]
        )

    yield issue
    for name in names:
        with suppress(Missing):
            client.request("DELETE", f"/tokens/{name}")


def routes(client, map_name):
    for path, methods in client.request("GET", "/openapi.json")["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"\{\w+\}", "x", path.replace("{map}", map_name))


def test_every_route_refuses_no_token_and_another_maps_token(client, scene, holder):
    scene.import_objects(WORKBENCH)
    stranger = holder("admin", [f"{scene.name}-other", scene.name[:-1]])
    walked = [route for route in routes(client, scene.name) if route[1] not in OPEN]
    assert len(walked) > 30
    with httpx.Client(base_url=client.url, trust_env=False) as anonymous:
        for method, path in walked:
            assert anonymous.request(method, path).status_code == 401, path
        assert anonymous.get("/ready").json() == {"postgres": True, "neo4j": True}
    for method, path in walked:
        if path not in ("/status", "/maps", *SIGNING_IN):
            with pytest.raises(Forbidden):
                stranger.request(method, path)
    assert stranger.maps() == []


def test_a_read_token_changes_nothing_and_a_write_token_deletes_no_map(client, scene, holder):
    scene.import_objects(WORKBENCH)
    reader, writer = (holder(role, [scene.name]).map(scene.name) for role in ("read", "write"))
    assert reader.find("mug")["status"] == "found"
    for method, path in routes(client, scene.name):
        asks = path.rpartition("/")[2] in ("find", "find-image", "ask", "query", "lookup", "route", "plans", "cancel")
        if method != "GET" and not asks and path not in SIGNING_IN:
            with pytest.raises(Forbidden):
                reader.client.request(method, path)
    assert writer.import_objects([MUG])["objects"] == 1
    with pytest.raises(Forbidden, match="admin"):
        writer.delete()


def test_a_token_ends_with_its_map_and_covers_only_true_side_maps(client, scene, holder):
    own, wider = holder("admin", [scene.name]), holder("read", [scene.name, "another"])
    with pytest.raises(InvalidInput):
        own.map(scene.name).put("deployments/first", {"up_world": [0, 0, 0]})
    (private := client.map(f"{scene.name}~private")).put("deployments/private", {})
    own.map(scene.name).put("deployments/first", {})
    side = own.map(scene.name).put("deployments/private", {})["map"]
    assert [summary["name"] for summary in own.maps()] == [scene.name, side] == [scene.name, f"{private.name}~2"]
    assert own.map(side).get()["side_of"] == scene.name
    with pytest.raises(Forbidden):
        own.map(private.name).get()

    own.map(scene.name).delete()
    scene.put("deployments/first", {})
    with pytest.raises(Unauthorized):
        own.map(scene.name).get()
    with pytest.raises(Forbidden):
        wider.map(scene.name).get()
    private.delete()


@pytest.mark.parametrize("waits_on", ["feed", "plan"])
def test_a_revoke_ends_a_request_that_is_under_way(client, scene, waits_on):
    revision = scene.import_objects([TABLE])["revision"]
    token = client.request("POST", "/tokens", json={"name": scene.name, "maps": [scene.name]})["token"]
    path = f"feed?after={revision}&wait_s=30"
    if waits_on == "plan":
        plan = scene.post("plans", {"text": "find the mug", "watch_s": 60, "inspect": False})
        path = f"plans/{plan['id']}/events"
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(Client(client.url, token).map(scene.name).request, "GET", path)
        assert not wait([answer], 0.3).done
        client.request("DELETE", f"/tokens/{scene.name}")
        scene.import_objects([MUG])
        with pytest.raises(Unauthorized if waits_on == "feed" else (Unauthorized, Unavailable)):
            answer.result()


def test_raw_cypher_needs_a_token_for_all_maps(scene, holder):
    scene.import_objects(WORKBENCH)
    with pytest.raises(Forbidden, match="all maps"):
        holder("admin", [scene.name]).map(scene.name).cypher("RETURN 1")
    assert holder("read", None).map(scene.name).cypher("RETURN 1")["rows"] == [[1]]


def test_a_revoked_token_stops_at_once_and_is_never_logged(cli, client, service_home):
    assert "--all-maps" in cli("tokens", "create", "robot 7").stderr
    token = cli("tokens", "create", "robot 7", "--map", "lab").stdout.strip()
    assert Client(client.url, token).maps() == []
    assert cli("tokens", "list").stdout == "robot 7  read  lab\n"
    assert cli("tokens", "revoke", "robot 7").returncode == 0
    with pytest.raises(Unauthorized):
        Client(client.url, token).maps()
    assert token not in (service_home / "service.log").read_text()


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(scene):
    scene.import_objects(WORKBENCH)
    for content in (b" " * 5 * 2**20, iter([b" " * 2**20] * 5)):
        with pytest.raises(TooLarge, match="4 MB"):
            scene.request("POST", "find", content=content, headers={"Content-Type": "application/json"})


def test_metrics_give_each_maps_lag(client, scene):
    scene.import_objects(WORKBENCH)
    metrics = client.request("GET", "/metrics").decode()
    assert f'scenekb_queue_backlog{{map="{scene.name}"}} 0.0' in metrics
    assert f'scenekb_projection_lag{{map="{scene.name}"}} 0.0' in metrics
    assert 'scenekb_request_seconds_count{route="/maps/{map}/objects",status="200"}' in metrics
