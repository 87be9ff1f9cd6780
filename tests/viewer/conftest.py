import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.viewer import offices as office_map
from tests.viewer.proxy import Proxy
from tests.viewer.viewer import Viewer

SCREEN = {"width": 1280, "height": 800}


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture(scope="package")
def proxy(client):
    with Proxy(client.url) as running:
        yield running
        running.shutdown()


@pytest.fixture(scope="package")
def _office_map(client, tmp_path_factory):
    scene = client.map("viewer offices")
    office_map.build(scene, tmp_path_factory.mktemp("offices"))
    yield scene
    scene.delete()


@pytest.fixture
def offices(_office_map):
    yield _office_map
    for edit in reversed(_office_map.edits()):
        _office_map.undo(edit["id"])


@contextmanager
def _opened(browser, proxy, client):
    """Always behind the prefix. A page may neither leave it, nor raise, nor put the token in an address."""
    faults, fetched = [], []
    # Few pixels, since they are drawn on the CPU. The layout is that of the whole screen.
    with browser.new_context(viewport=SCREEN, device_scale_factor=0.5) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", lambda request: fetched.append(request.url))
        yield Viewer(page := context.new_page(), proxy.url)
        assert page.title() == "scenekb"
    assert faults == []
    assert all(url.startswith((proxy.url, "blob:")) and client.token not in url for url in fetched)


@pytest.fixture
def stranger(browser, proxy, client):
    """A page of its own, which is not signed in."""
    with _opened(browser, proxy, client) as opened:
        yield opened


@pytest.fixture(scope="package")
def _signed_in(browser, proxy, client):
    with _opened(browser, proxy, client) as opened:
        opened.follow(client.viewer_link("none"))
        expect(opened.field("Question")).to_be_visible()
        yield opened


@pytest.fixture
def viewer(_signed_in):
    """One page serves every test, since its address is all of its state."""
    yield _signed_in
    _signed_in.page.set_viewport_size(SCREEN)
    _signed_in.page.goto(f"{_signed_in.url}/#map=none")
