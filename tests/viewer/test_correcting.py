import pytest
from playwright.sync_api import expect

from tests.viewer.offices import FROM_ABOVE

pytestmark = pytest.mark.slow


def test_card_list_and_lights_follow_edits_and_their_undoing(viewer, offices):
    viewer.open(offices, tab="ask", q="what is on the desk?", id="drill")
    viewer.enter("Label", "hammer")
    for shown in viewer.title, viewer.selected, viewer.page.locator("#matches [aria-current=true] b"):
        expect(shown).to_have_text("hammer")
    viewer.press("Undo")
    expect(viewer.title).to_have_text("drill")
    offices.relabel("mug", "cup")
    expect(viewer.lit).to_have_text(["cup"])

    viewer.press("Dismiss")
    expect(viewer.card).to_contain_text("not in the map now")
    expect(viewer.matches).to_have_text(["cup"])
    expect(viewer.selected).to_have_count(0)
    viewer.enter("Question", "piano")
    expect(viewer.card).to_have_count(0)
    viewer.tab("Edits")
    viewer.press("Undo", viewer.panel)
    expect(viewer.summary).to_contain_text("66 objects")
    assert [edit["action"] for edit in offices.edits()] == ["relabel"]


def test_objects_are_split_and_merged(viewer, offices):
    viewer.open(offices, id="desk")
    viewer.press("Split…")
    viewer.field("Where to cut").fill("0.25")
    viewer.press("Split here")
    expect(viewer.summary).to_contain_text("67 objects")
    assert offices.object("desk")["box"]["max"][0] == pytest.approx(0.9)

    viewer.press("Merge…")
    viewer.page.locator("#things button", has_text=f"desk {offices.edits()[0]['part']}").click()
    expect(viewer.summary).to_contain_text("66 objects")
    assert offices.object("desk")["box"]["max"][0] == pytest.approx(1.8)


def test_rooms_are_renamed_merged_and_split_and_a_keep_out_is_drawn(viewer, offices):
    room, count = offices.card("desk")["room"]["id"], len(offices.rooms())
    viewer.open(offices, id=room, **FROM_ABOVE)
    viewer.enter("Room name", "workshop")
    expect(viewer.selected).to_have_text("workshop")
    viewer.press("Merge…")
    viewer.click_at(6, 2.4)  # on the sofa, in the next office
    expect(viewer.summary).to_contain_text(f"{count - 1} rooms")
    assert offices.card("sofa")["room"] == offices.card("desk")["room"]
    viewer.press("Undo")
    expect(viewer.summary).to_contain_text(f"{count} rooms")

    viewer.open(offices, id=offices.card("desk")["room"]["id"], **FROM_ABOVE)
    viewer.press("Split…")
    viewer.click_at(1, 1)
    viewer.click_at(3.4, 3.2)
    viewer.press("Finish")
    expect(viewer.summary).to_contain_text(f"{count + 1} rooms")

    assert offices.route("sofa", (1, 5, 0))["status"] == "found"
    viewer.tab("Edits")
    viewer.press("Draw a keep-out")
    for corner in (3, 4), (4, 4), (4, 6.5), (3, 6.5):
        viewer.click_at(*corner)
    viewer.press("Finish")
    expect(viewer.page.locator("#edits li").first).to_contain_text("keep out 2.5 m2")
    assert offices.route("sofa", (1, 5, 0))["status"] != "found"


def test_a_task_set_is_made_and_its_task_objects_are_shown(viewer, offices):
    viewer.open(offices, tab="tasks")
    viewer.field("Name of the set").fill("music")
    viewer.field("Tasks").fill("play the piano\n")
    viewer.press("Find task objects")
    expect(viewer.listed).to_have_text(["play the piano"])
    expect(viewer.label("play the piano")).to_be_visible()
    viewer.listed.click()
    expect(viewer.card.locator("li b")).to_have_text(["piano"])
    viewer.page.once("dialog", lambda dialog: dialog.accept())
    viewer.press("Delete")
    expect(viewer.field("Task set")).to_have_value("")
    assert offices.task_sets() == []
