import pytest

from scenekb.errors import InvalidInput, Missing
from tests.inventory import WORKBENCH, thing

pytestmark = pytest.mark.slow


def test_a_region_gives_the_nearest_whole_and_the_rest_as_dots_at_any_coordinates(scene):
    east, north = 690_000.25, 5_334_000.5
    scene.import_objects(
        [thing(f"c{n}", "crate", (east + 2 * n, north, 0), (east + 2 * n + 1, north + 1, 1)) for n in range(10)]
    )
    seen = scene.in_view((east + 4.5, north), radius_m=4, limit=3)
    assert [found["id"] for found in seen["things"]] == ["c1", "c2", "c3"]
    assert seen["left_out"] == 2 and sorted(x - east for x, *_ in seen["dots"]) == [0.5, 8.5]
    assert scene.in_view(low_z=2)["things"] == scene.surface_blocks()["blocks"] == []
    assert scene.surface((0, 0, 0), 0.1) == b""
    assert scene.overview()["bounds"] == {"min": [east, north, 0], "max": [east + 19, north + 1, 1]}
    with pytest.raises(InvalidInput, match="either"):
        scene.in_view(at="yesterday", tasks="chores")


def test_listing_lookup_and_card_follow_edits(scene):
    scene.import_objects(WORKBENCH)
    assert scene.listing(offset=2)["total"] == 3 and len(scene.in_view()["supports"]) == 2
    scene.set_name("mug", "Ada's")
    assert [found["id"] for found in scene.listing("ada MUG")["things"]] == ["mug"]
    scene.merge("mug", ["drill"])
    assert scene.listing()["total"] == 2
    assert {key: node["id"] for key, node in scene.lookup(["drill", "unknown"]).items()} == {"drill": "mug"}
    assert [(other["id"], other["type"], other["outward"]) for other in scene.card("table")["related"]] == [
        ("mug", "ON", False)
    ]
    with pytest.raises(Missing, match="no change at"):
        scene.change_picture("mug", "2027-01-01", "before")
