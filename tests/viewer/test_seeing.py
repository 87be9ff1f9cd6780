"""A kitchen that a camera saw twice."""

import io
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from scenekb.client.upload import upload
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()
FIRST = SimulatedRecording(HOME, TOUR[2:7], masks="labelled", start_ns=1_700_000_000 * 10**9)
LATER = replace(FIRST, home=HOME.without("mug_1"), start_ns=FIRST.start_ns + 86_400 * 10**9)


@pytest.fixture(scope="module")
def kitchen(client):
    scene = client.map("viewer kitchen")
    upload(scene, FIRST, "monday")
    upload(scene, LATER, "tuesday", same_frame=True)
    yield scene
    scene.delete()


def pixels(image):
    return np.asarray(PIL.Image.open(io.BytesIO(image)).convert("RGB"), float)


def color_at(point):
    """As the first frame has it."""
    _, frame = next(iter(FIRST.frames()))
    in_camera = np.linalg.inv(frame.world_T_camera) @ [*point, 1]
    column, row = frame.color_camera.project(in_camera[None, :3])[0].round().astype(int)
    return frame.color[row, column].astype(float)


def hue(rgb):
    return rgb / np.linalg.norm(rgb, axis=-1, keepdims=True).clip(1)


def test_surfaces_have_their_colours_and_a_card_has_masked_views(viewer, kitchen):
    mug = HOME.thing("mug_2")
    x, y, z = mug.box.center
    viewer.open(kitchen, view="plan", layers="surfaces", camera=f"{x},{y},0,1.5,0,1")
    stage = viewer.page.locator("#stage canvas")
    expect(viewer.listed.first).to_be_visible()

    def shows_mug():
        middle = pixels(stage.screenshot(scale="css"))[375:425, 425:475]
        return (np.linalg.norm(hue(middle) - hue(color_at((x, y, z))), axis=-1) < 0.1).mean() > 0.3

    assert any(shows_mug() for _ in range(100))

    viewer.open(kitchen, view="plan", layers="surfaces,objects", camera=f"{x},{y},0,1.5,0,1")
    viewer.click_at(x, y)
    expect(viewer.title).to_have_text("mug")
    views = viewer.card.get_by_role("img")
    expect(views).to_have_count(3)
    masked = pixels(views.first.screenshot(scale="css"))
    views.first.hover()
    kept = masked.sum(2) / pixels(views.first.screenshot(scale="css")).sum(2).clip(1)
    side = len(kept)
    assert np.median(kept[side // 3 : -side // 3, side // 3 : -side // 3]) > 0.95 and kept[10:20, 10:20].mean() < 0.5
    expect(viewer.card).to_contain_text("first seen 2023-11-1")


def test_a_change_has_pictures_from_before_and_after_and_the_past_can_be_shown(viewer, kitchen):
    viewer.open(kitchen, tab="changes", layers="objects,labels")
    row = viewer.page.locator("#changes button", has_text="removed")
    expect(row).to_contain_text("mug")
    row.click()
    expect(viewer.lit).to_have_text(["mug"])
    mug, shares = hue(color_at(HOME.thing("mug_1").box.center)), []
    for side in "Before", "After":
        image = viewer.page.get_by_alt_text(side)
        expect(image).to_have_js_property("complete", True)
        shown = pixels(image.screenshot(scale="css"))
        middle = shown[55:75, shown.shape[1] // 2 - 10 : shown.shape[1] // 2 + 10]
        shares.append((np.linalg.norm(hue(middle) - mug, axis=-1) < 0.1).mean())
    assert shares[0] > 0.5 and shares[1] < 0.1

    x, y, z = HOME.thing("mug_1").box.center
    viewer.open(kitchen, tab="changes", since="tuesday", layers="objects,labels", camera=f"{x},{y},{z},1.5,0,1.4")
    expect(viewer.label("mug")).to_have_count(1)
    viewer.field("Time").fill("500")
    expect(viewer.label("mug")).to_have_count(2)


def test_a_picture_finds_its_thing_and_a_file_that_is_none_is_refused(viewer, kitchen):
    def search(name, content):
        viewer.field("Search by picture").set_input_files({"name": name, "mimeType": "image/jpeg", "buffer": content})

    plate = kitchen.find("plate", look=False)["matches"][0]["id"]
    viewer.open(kitchen, tab="ask", q="chair", layers="objects")
    search("notes.jpg", b"no picture")
    expect(viewer.panel.get_by_role("alert")).to_be_visible()
    search("mine.jpg", kitchen.crop(plate))
    expect(viewer.panel.locator("figure")).to_have_text("mine.jpg")
    expect(viewer.matches).to_have_text(["plate"])
    expect(viewer.lit).to_have_text(["plate"])
    viewer.page.go_back()
    expect(viewer.matches).to_have_text(["chair", "chair"])
    expect(viewer.panel.locator("figure")).to_have_count(0)


def test_a_closer_look_finds_a_part_which_the_card_of_its_object_then_lists(viewer, kitchen, proxy):
    leg = "leg of the table"
    viewer.open(kitchen, tab="ask", q="where is the table?", layers="objects")
    expect(viewer.field("What to look for")).to_have_value("table")
    with proxy.holding("/find"):
        viewer.enter("What to look for", leg)
        expect(viewer.messages).to_contain_text("Looking closer")
    expect(viewer.matches.first).to_have_text(leg)
    expect(viewer.messages).to_be_empty()
    viewer.page.reload()
    viewer.matches.first.click()
    expect(viewer.selected).to_have_text(leg)
    viewer.card.locator("h3:text-is('It is part of') + ul button").click()
    expect(viewer.title).to_have_text("table")
    listed = [part["label"] for part in kitchen.parts(viewer.address()["id"])]
    expect(viewer.card.locator("h3:text-is('Its parts') + ul b")).to_have_text(listed)
