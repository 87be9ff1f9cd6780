from types import SimpleNamespace

from starlette.responses import Response
from starlette.testclient import TestClient

from scenekb.api.gate import Gate


def test_a_token_that_asks_too_often_is_told_to_wait():
    service = SimpleNamespace(token="secret", settings=SimpleNamespace(requests_per_second=1))
    client = TestClient(Gate(Response(), service), headers={"Authorization": "Bearer secret"})
    responses = [client.get("/status") for _ in range(12)]
    assert [response.status_code for response in responses[:4]] == [200] * 4
    assert (responses[-1].status_code, responses[-1].headers["Retry-After"]) == (429, "1")
