import time
import uuid

import pytest

from scenekb.queries import ask
from tests.inventory import WORKBENCH
from tests.planner.serving import Host

pytestmark = pytest.mark.slow

REGULAR, ONCE = "how many mugs are there?", "where is the drill?"


def test_a_question_that_keeps_being_asked_is_answered_before_its_next_caller(tmp_path, endpoints, models, monkeypatch):
    worked_out, answer = [], ask._answer

    def noted(reader, models, text):
        worked_out.append((reader.revision, text))
        return answer(reader, models, text)

    monkeypatch.setattr(ask, "_answer", noted)
    host = Host(tmp_path, endpoints, models).restart()
    try:
        deleted, scene = (host.client.map(uuid.uuid4().hex) for _ in range(2))
        for one in (deleted, scene):
            one.import_objects(WORKBENCH)
            assert [one.ask(text)["status"] for text in (ONCE, REGULAR, REGULAR)] == ["found"] * 3
        deleted.delete()
        assert scene.ask(REGULAR)["count"] == 1
        revision, deadline = scene.relabel("drill", "mug")["revision"], time.monotonic() + 60
        while (revision, REGULAR) not in worked_out:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert scene.ask(REGULAR)["count"] == 2 and (revision, ONCE) not in worked_out
    finally:
        host.stop()
