"""The client against the service's own description of itself."""

import inspect
import io
import re
from collections import defaultdict
from contextlib import suppress
from typing import is_typeddict

import pytest

from scenekb.client import Client, answers
from scenekb.client.upload import placement, send_frame
from scenekb.errors import Conflict, InvalidInput, Missing
from tests.inventory import WORKBENCH

pytestmark = pytest.mark.slow


def test_the_typed_answers_have_no_field_that_the_service_lacks(client):
    schemas = client.request("GET", "/openapi.json")["components"]["schemas"]
    fields = defaultdict(set)
    for name, schema in schemas.items():
        fields[schema.get("title", name).removesuffix("Json")].update(schema.get("properties", ()))
    for name, shape in inspect.getmembers(answers, is_typeddict):
        assert shape.__required_keys__ <= fields[name], name


def test_every_route_has_a_method(client, scene):
    asked = set()

    class Watched(Client):
        def send(self, method, path, **options):
            asked.add(f"{method} {path}")
            return super().send(method, path, **options)

        def streaming(self, path, **options):
            asked.add(f"GET {path}")
            return super().streaming(path, **options)

    with Watched(client.url, client.token) as watched:
        lab, nowhere, backup = watched.map(scene.name), watched.map("nowhere"), io.BytesIO()
        assert watched.status() and watched.health() == watched.ready() and "scenekb_store_up" in watched.metrics()
        assert watched.create_token(scene.name, [scene.name])["name"] in [grant["name"] for grant in watched.tokens()]
        watched.revoke_token(scene.name)
        with Watched(client.url, watched.open_session(watched.viewer_link().partition("code=")[2])) as browser:
            assert browser.session()["role"] == "write"
            browser.end_session()
        revision = lab.import_objects(WORKBENCH)["revision"]
        assert lab.summary() in watched.maps() and len(lab.feed()["nodes"]) >= 3 and not lab.feed(revision)["nodes"]
        assert lab.route("mug", (0, 0, 0))["status"] == "unreachable" and not list(lab.points())
        started = lab.start_plan("find the mug", inspect=False)
        assert list(lab.follow_plan(started["id"])) == lab.wait_for_plan(started["id"])["events"] != []
        lab.backup(backup)
        backup.seek(0)
        with pytest.raises(Conflict):
            lab.restore(backup)
        # On a map that does not exist, a request that is well formed gets as far as finding that out.
        for method, *arguments in [
            *[(name,) for name in ("export", "objects", "rooms", "floor_plan", "plans", "edits", "changes")],
            *[(name,) for name in ("task_sets", "occupancy", "audit", "rebuild", "rederive", "reembed", "delete")],
            *[(name, "x") for name in ("find", "ask", "cypher", "object", "crop", "cancel_plan", "inspect")],
            *[(name, "x") for name in ("provenance", "dismiss", "undo", "timeline", "past", "deployment")],
            *[(name, "x") for name in ("settle", "retry", "undo_correction", "remove_deployment", "delete_tasks")],
            *[(name,) for name in ("schema", "overview", "in_view", "listing", "surface_blocks", "lessons")],
            *[(name, "x") for name in ("points_of", "shape", "view", "card", "parts", "forget")],
            ("lookup", ["x"]),
            ("surface", (0, 0, 0)),
            ("change_picture", "x", "2020-01-01T00:00:00Z", "before"),
            ("find_image", b"picture"),
            ("teach", "x", [], ["x"]),
            ("query", {"find": {"description": "mug"}}),
            ("report_driven", [(0, 0, 0)], 0.2, 1),
            ("rename_room", "r1", "lab"),
            ("mark_area", "block", [(0, 0), (1, 0), (1, 1)]),
            ("join_floors", "lift", [(0, 0, 0), (0, 0, 3)]),
            ("correct_poses", "x", [(0, 0, 0, 0, 0, 0, 0, 1)]),
            ("set_tasks", "x", ["tidy up"]),
            ("evaluate", {"tidy up": []}),
        ]:
            with pytest.raises(Missing):
                getattr(nowhere, method)(*arguments)
        with pytest.raises(Missing):
            send_frame(nowhere, "x", "1", b"frame")
        lab.open_deployment("run", placement((0, 0, 1), True, None))
        for refused in lab.import_occupancy, lab.import_places:
            with suppress(InvalidInput):
                refused({})
    for path, operations in client.request("GET", "/openapi.json")["paths"].items():
        for method in operations:
            pattern = f"{method.upper()} {re.sub('{.*?}', '[^/]+', path)}"
            assert any(re.fullmatch(pattern, request) for request in asked), f"No method of the client is for {pattern}"
