import time
from urllib.parse import parse_qs, urlsplit

import pytest

from scenekb.client import Client
from scenekb.errors import Forbidden, Unauthorized
from scenekb.graphstore.sign_ins import LIFE_S, SignIns

pytestmark = pytest.mark.slow


def code_of(link):
    return parse_qs(urlsplit(link).fragment)["code"][0]


def test_a_code_opens_one_session_that_cannot_prolong_itself_or_administer(client):
    code = code_of(client.viewer_link())
    with Client(client.url, code) as holder, pytest.raises(Unauthorized):
        holder.maps()
    with Client(client.url, client.open_session(code)) as browser:
        assert browser.session()["role"] == "write"
        for refused in browser.viewer_link, browser.tokens:
            with pytest.raises(Forbidden):
                refused()
        for used in code, browser.token, client.token:
            with pytest.raises(Unauthorized):
                client.open_session(used)
        browser.end_session()
        with pytest.raises(Unauthorized):
            browser.maps()


def test_a_code_ends_with_its_token(client, scene):
    with Client(client.url, client.create_token(scene.name, [scene.name])["token"]) as reader:
        code = code_of(reader.viewer_link())
    client.revoke_token(scene.name)
    with pytest.raises(Unauthorized):
        client.open_session(code)


def test_codes_and_sessions_expire_and_hold_in_another_process_with_the_same_token(store, monkeypatch):
    here, there, rotated = (SignIns(store.postgres, token) for token in ("secret", "secret", "new secret"))
    session, code, now = there.open_session(here.issue_code("secret")), here.issue_code("secret"), time.time()
    assert here.grant_of(session) and not rotated.grant_of(session)
    monkeypatch.setattr("scenekb.graphstore.sign_ins.time", type("Clock", (), {"time": lambda: now}))
    now += LIFE_S["code"] + 2
    assert here.grant_of(session) and not here.open_session(code)
    assert not here.open_session(code.replace("code.00", "code.99"))
    now += LIFE_S["session"]
    assert not here.grant_of(session)


def test_up_offers_a_link_and_view_refuses_a_missing_map(cli, client):
    up = cli("up")
    assert up.stdout.split()[-1] == client.url and client.token not in up.stderr
    assert client.open_session(code_of(next(word for word in up.stderr.split() if "#code=" in word)))
    refused = cli("view", "--map", "nowhere")
    assert (refused.returncode, refused.stdout) == (1, "") and "nowhere" in refused.stderr
