import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.inventory import MUG, TABLE, thing

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")]

MARKUP = "<img src=x onerror=\"document.title='run'\"> mug"


@pytest.fixture
def page():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        yield browser.new_page(viewport={"width": 1000, "height": 700})
        browser.close()


def test_the_viewer_shows_answers_and_growth_with_labels_as_text(page, client, scene, service_home):
    scene.import_objects([TABLE, MUG | {"label": MARKUP}])
    faults, fetched = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{client.url}/#map={scene.name}")
    for token in ("wrong", token_text := (service_home / "token").read_text()):
        expect(page.locator("#login")).to_be_visible()
        page.fill("#token", token)
        page.press("#token", "Enter")
        expect(page.locator("#login-error")).to_have_text("That token is not valid.")
    expect(page.locator("#summary")).to_contain_text("2 objects")

    page.fill("#question", "what is on the table?")
    page.press("#question", "Enter")
    expect(page.locator("#labels .lit")).to_have_text([MARKUP])
    page.locator("#matches button").click()
    expect(page.locator("#detail h2")).to_have_text(MARKUP)
    expect(page.locator("#detail li")).to_contain_text(["on table"])
    page.mouse.click(500, 380)
    expect(page.locator("#detail h2")).to_have_text("table")

    page.click("summary")
    page.click("#cypher button")
    expect(page.locator("#rows td")).to_have_text(["mug", MARKUP, "table"])

    scene.import_objects([thing("chair", "chair", (1.4, 0, 0), (1.9, 0.5, 0.9))])
    expect(page.locator("#summary")).to_contain_text("3 objects")
    assert (page.title(), faults) == ("scenekb", [])
    assert all(url.startswith(client.url) and token_text not in url for url in fetched)
