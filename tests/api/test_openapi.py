"""Schemathesis drives every route from the OpenAPI description, on a real map in a service of its own."""

import io
import os

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from harness.serving import own_service
from scenekb.client.upload import upload
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from tests.inventory import WORKBENCH

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 12))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# Made-up names would only ever reach a 404.
REAL = {"map": "site", "deployment": "run", "id": "mug", "object": "mug", "at": "run", "since": "run", "to": "mug"}


schemathesis.serializer.alias(["application/msgpack", "application/zip"], "application/octet-stream")


def with_real_names(case, scene):
    for part in (case.path_parameters, case.query, case.body):
        if isinstance(part, dict):
            part.update({name: REAL[name] for name in REAL.keys() & part.keys()})
    if "plan" in case.path_parameters:
        case.path_parameters["plan"] = scene.post("plans", {"text": "find the mug", "inspect": False})["id"]


def test_no_request_gets_a_server_error_or_an_answer_that_breaks_the_description():
    with own_service() as (client, _):
        scene, backup, (home, tour) = client.map("site"), io.BytesIO(), small_kitchen()
        upload(scene, SimulatedRecording(home, tour[:3], masks="labelled"), "run")
        scene.import_objects(WORKBENCH)
        client.download(f"{scene.path}/backup", backup)
        schema = schemathesis.openapi.from_dict(client.request("GET", "/openapi.json"))
        failures, succeeded = {}, set()
        for operation in (found.ok() for found in schema.get_all_operations()):
            modes = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

            @settings(max_examples=EXAMPLES, phases=["generate"])
            @given(modes, st.integers(0, 3))
            def call(case, choice):
                if choice < 3:
                    with_real_names(case, scene)
                # Waiting, and searching with slow mode's models, have tests of their own.
                case.query.pop("wait_s", None)
                if case.path.endswith(("inspect", "plans")) and isinstance(case.body, dict):
                    case.body |= {"id": "mug"} if case.path.endswith("inspect") else {"inspect": False, "watch_s": 0}
                response = case.call(
                    base_url=client.url, headers={"Authorization": f"Bearer {client.token}"}, timeout=60
                )
                succeeded.update([case.operation.label] * (response.status_code < 300))
                try:
                    case.validate_response(response, checks=CHECKS)
                except FailureGroup as failure:
                    failures[case.operation.label, response.status_code] = failure

            call()
            if operation.method.upper() != "GET":
                for summary in client.maps():
                    client.map(summary["name"]).delete()
                scene.request("PUT", "backup", content=backup.getvalue())
        assert not failures, "\n".join(f"{key}: {failure}" for key, failure in failures.items())
        assert len(succeeded) > 30, sorted(succeeded)
