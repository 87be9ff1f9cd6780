import pytest
from playwright.sync_api import expect

from scenekb.client import Client
from tests.inventory import TABLE, WORKBENCH, thing
from tests.viewer.viewer import Viewer

pytestmark = pytest.mark.slow


def test_a_link_signs_in_once_and_for_every_tab(stranger, offices, cli, client):
    page = stranger.page
    link = cli("view", "--map", offices.name).stdout.strip()
    assert client.token not in link
    stranger.follow(link)
    expect(stranger.summary).to_contain_text("66 objects")
    assert stranger.address() == {"map": offices.name}

    second = Viewer(page.context.new_page(), stranger.url)
    second.open(offices)
    second.press("Sign out")
    expect(page.locator("#sign-in")).to_contain_text("signed out")
    second.page.close()
    stranger.follow(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_a_pasted_token_gives_its_own_rights_until_it_is_revoked(stranger, offices, scene, client):
    page, token = stranger.page, client.create_token(scene.name, [offices.name, scene.name])["token"]
    page.goto(f"{stranger.url}/#map=forbidden")
    for wrong, said in (f"“{token}”", "curly quotes"), ("wrong", "not valid"):
        stranger.enter("Token", wrong)
        expect(page.get_by_role("alert")).to_contain_text(said)
    stranger.enter("Token", token)
    expect(stranger.panel).to_contain_text("is not for map 'forbidden'")
    assert token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    stranger.open(offices, id="mug")
    expect(stranger.card).to_contain_text("may only read")
    expect(stranger.selected).to_have_text("mug")
    client.revoke_token(scene.name)
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.locator("#card, #panel, #labels span")).to_have_count(0)


def test_the_page_follows_maps_that_come_grow_and_go_and_outlasts_an_outage(stranger, scene, client, proxy):
    page, token = stranger.page, client.create_token(scene.name, [scene.name, "another"])["token"]
    with Client(client.url, token) as own:
        stranger.follow(own.viewer_link())
    stranger.enter("Question", "table")
    expect(stranger.panel).to_contain_text("There are no maps yet")
    scene.import_objects(WORKBENCH)
    expect(stranger.lit).to_have_text(["table"])

    stranger.press("Whole map")
    with proxy.outage():
        expect(stranger.messages).to_contain_text("The service cannot be reached")
        scene.import_objects([thing("far", "lathe", (30, 0, 0), (32, 1, 1))])
    expect(stranger.label("lathe")).to_be_in_viewport()
    expect(stranger.messages).to_be_empty()

    scene.delete()
    expect(stranger.panel).to_contain_text(f"is not for map '{scene.name}'")
    expect(page.locator("#labels span")).to_have_count(0)
    client.revoke_token(scene.name)


def test_a_missing_map_is_named_and_one_that_is_made_again_is_shown(viewer, offices, scene):
    viewer.open(scene)
    expect(viewer.panel.get_by_role("alert")).to_contain_text(scene.name)
    expect(viewer.summary).to_be_empty()
    scene.import_objects([TABLE])
    expect(viewer.listed).to_have_text(["table"])
    scene.delete()
    scene.import_objects([TABLE | {"label": "bench"}])
    expect(viewer.label("bench")).to_be_visible()

    viewer.field("Map").select_option(offices.name)
    expect(viewer.summary).to_contain_text("66 objects")
    scene.delete()
    expect(viewer.field("Map")).not_to_contain_text(scene.name)


def test_with_no_webgl_the_page_says_so_and_the_rest_works(stranger, offices, client):
    stranger.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    stranger.follow(client.viewer_link(offices.name) + "&tab=ask&q=piano&id=piano")
    expect(stranger.page.locator("#no-scene")).to_contain_text("no WebGL")
    expect(stranger.matches).to_have_text(["piano"])
    expect(stranger.title).to_have_text("piano")
