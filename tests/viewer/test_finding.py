import re

import pytest
from playwright.sync_api import expect

from tests.inventory import WORKBENCH, thing
from tests.viewer.offices import FROM_ABOVE, MARKUP

pytestmark = pytest.mark.slow


def test_the_view_goes_to_an_answer_and_the_address_keeps_it_all(viewer, offices):
    page, floors = viewer.page, [floor["id"] for floor in offices.overview()["floors"]]
    viewer.open(offices, floor=floors[0], camera="1.5,2.6,0.9,2,0.3,1")
    expect(viewer.label("drill")).to_be_visible()
    viewer.enter("Question", "where is the piano?")
    expect(viewer.lit).to_have_text(["piano"])
    expect(viewer.field("Floor")).to_have_value(floors[1])

    page.mouse.move(800, 400)
    page.mouse.wheel(0, 300)
    page.wait_for_url(re.compile("camera="))
    shared, spot = page.url, viewer.foot_of("piano")
    page.reload()
    expect(viewer.field("Question")).to_have_value("where is the piano?")
    assert viewer.foot_of("piano") == pytest.approx(spot, abs=2)

    page.goto(f"{viewer.url}/#map=nowhere")
    expect(viewer.panel.get_by_role("alert")).to_contain_text("nowhere")
    page.go_back()
    expect(viewer.lit).to_have_text(["piano"])
    assert page.url == shared
    viewer.press("Whole map")
    expect(viewer.field("Floor")).to_have_value("all")
    expect(viewer.label("desk")).to_be_in_viewport()


def test_the_list_leads_with_the_least_sure_and_is_searched_by_word_and_room(viewer, offices):
    viewer.open(offices)
    expect(viewer.page.locator("#things em")).to_contain_text(["30%", "60%", "100%"])
    expect(viewer.listed.first).to_have_text("mug")
    viewer.field("Filter").fill("MUG")
    expect(viewer.listed).to_have_text(["mug", "mug"])
    viewer.field("Order").select_option("room")
    expect(viewer.page.locator("#things h3")).to_have_count(2)
    viewer.field("Filter").fill("")
    viewer.field("Room").select_option(offices.card("desk")["room"]["id"])
    expect(viewer.listed).to_have_text(["mug", "drill", "desk"])

    viewer.listed.first.click()
    expect(viewer.card.locator("dl")).to_contain_text(re.compile("Confidence30%Room.+Holderdesk"))
    viewer.press("Next", viewer.card)
    expect(viewer.title).to_have_text("drill")
    viewer.open(offices, id="sofa")
    expect(viewer.title).to_have_text(MARKUP)
    expect(viewer.selected).to_have_text(MARKUP)


def test_a_click_picks_what_it_is_on_and_the_last_click_wins(viewer, offices, proxy):
    page, downstairs = viewer.page, offices.overview()["floors"][0]["id"]
    viewer.open(offices, floor=downstairs, camera="1.6,2.4,0.5,3,0.3,1")
    with proxy.holding("card?id=drill"):
        for text, lower_px in ("drill", -8), ("mug", 6):
            x, y = viewer.foot_of(text)
            page.mouse.click(x, y + lower_px)
            assert viewer.address()["id"] == text
        expect(viewer.title).to_have_text("mug")
    viewer.tab("Edits")
    expect(viewer.panel).to_contain_text("0 edits")
    expect(viewer.title).to_have_text("mug")
    expect(viewer.selected).to_have_text("mug")

    close_up = {"floor": downstairs, "view": "plan", "camera": "1.6,2.4,0,3,0,1"}
    for layers, point, picked in (
        ("objects", (1.5, 2.62), "drill"),
        ("objects", (1.2, 2.1), "desk"),
        ("rooms", (1.5, 2.62), offices.card("desk")["room"]["id"]),
    ):
        viewer.open(offices, **close_up, layers=layers)
        viewer.click_at(*point)
        assert viewer.address()["id"] == picked


def test_a_route_follows_the_match_and_the_start_and_a_plan_shows_its_steps(viewer, offices):
    page, route = viewer.page, viewer.page.locator("#route span")
    viewer.open(offices, tab="ask", q="mug", start="1,5,0")
    for key in "mug-2", "mug":
        page.locator("#matches button", has=page.locator("small", has_text=re.compile(f"^{key} "))).click()
        expect(route).to_have_text(offices.route(key, (1, 5, 0))["text"])
    viewer.open(offices, **viewer.address() | FROM_ABOVE | {"id": "mug", "map": offices.name})
    viewer.press("Set start")
    viewer.click_at(8, 5)
    start = [float(value) for value in viewer.address()["start"].split(",")]
    assert start == pytest.approx([8, 5, 0], abs=0.1)
    expect(route).to_have_text(offices.route("mug", start)["text"])

    viewer.tab("Plan")
    viewer.enter("Task", "put the drill on the sofa")
    expect(page.locator("#steps b")).to_contain_text([re.compile("pick.*drill", re.I), re.compile("sofa")])
    expect(page.locator("#steps small").first).to_contain_text(" m ")
    expect(page.locator("#labels .step").first).to_be_visible()


def test_cypher_counts_lights_only_this_map_and_puts_errors_by_the_button(viewer, offices, scene):
    scene.import_objects(WORKBENCH)
    page, outcome = viewer.page, viewer.page.locator("#outcome")

    def run(query):
        viewer.field("Query").fill(query)
        viewer.press("Run")

    viewer.open(offices, tab="cypher")
    run("MATCH (a:Object {map: $map, label: 'piano'}) RETURN a")
    expect(page.locator("#rows td")).to_have_text(["piano piano"])
    expect(viewer.lit).to_have_text(["piano"])
    run("CREATE (a)")
    expect(outcome.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("#rows, #labels .lit")).to_have_count(0)
    run("MATCH (a:Object {map: $map, label: 'drill'}) UNWIND range(1, 402) AS n RETURN a.id, n")
    expect(outcome).to_have_text("402 rows · 1 lit")
    viewer.press("Next")
    viewer.press("Next")
    expect(page.locator("#rows td")).to_have_text(["drill", "401", "drill", "402"])
    run(f"MATCH (a:Object {{map: '{scene.name}', id: 'drill'}}) RETURN a, a.id")
    expect(outcome).to_contain_text("nothing is lit")
    expect(page.locator("#rows td").first).to_contain_text(f"of map {scene.name}")
    expect(viewer.lit).to_have_count(0)


def test_on_a_phone_all_of_a_long_answer_and_the_card_can_be_reached(viewer, offices):
    viewer.page.set_viewport_size({"width": 390, "height": 800})
    viewer.open(offices, tab="ask", q="books")
    expect(viewer.matches).to_have_count(60)
    viewer.matches.last.click()
    expect(viewer.selected).to_be_in_viewport()
    viewer.enter("Name", "the last")  # a covered control cannot be clicked
    expect(viewer.title).to_have_text("the last")
    viewer.field("Question").click()
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == 390
    assert viewer.card.bounding_box()["y"] > viewer.page.locator("#stage").bounding_box()["y"]


def test_a_large_map_is_drawn_where_the_camera_is(viewer, scene):
    spots = [(3 * (n % 40), 3 * (n // 40)) for n in range(1200)]
    crates = [thing(f"c{n}", "crate", (x, y, 0), (x + 1, y + 1, 1)) for n, (x, y) in enumerate(spots)]
    scene.import_objects([crates[0] | {"name": "corner"}, *crates[1:]])
    viewer.open(scene)
    expect(viewer.page.locator("#legend")).to_contain_text("200 more objects")
    viewer.press("Next")
    expect(viewer.panel).to_contain_text("101 to 200 of 1,200")
    viewer.open(scene, camera="0,0,0,8,0.3,1")
    expect(viewer.label("corner")).to_be_visible()
    expect(viewer.page.locator("#legend")).to_be_empty()
