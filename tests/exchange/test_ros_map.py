import base64
import zlib

import numpy as np
import PIL.Image
import pytest

from harness.floor_plans import save_ros_map
from scenekb.errors import InvalidInput, TooLarge
from scenekb.exchange.ros_map import read_ros_map

SHADES = np.array([[254, 0], [205, 254], [0, 205]])  # [x, y]
OCCUPANCY = [[0, 100], [-1, 0], [100, -1]]


def occupancy(path, **how):
    body = read_ros_map(path, **how)
    data = np.frombuffer(zlib.decompress(base64.b64decode(body["data"])), np.int8)
    return data.reshape(body["height"], body["width"]).T.tolist()


@pytest.mark.parametrize(
    ("shades", "fields"),
    [
        (SHADES, {}),
        (SHADES, {"image": "map.PNG"}),
        (SHADES, {"free_thresh": 0.25, "mode": "Trinary"}),
        (255 - SHADES, {"negate": 1}),
        (255 - SHADES, {"negate": True}),
        (np.array([[0, 100], [255, 0], [100, 50]]), {"mode": "raw"}),
        (np.array([[200, 150], [170, 200], [150, 170]]), {"free_thresh": 0.22, "occupied_thresh": 0.4}),
    ],
)
def test_free_occupied_and_unknown(tmp_path, shades, fields):
    assert occupancy(save_ros_map(tmp_path, shades, **fields)) == OCCUPANCY


def test_colour_transparency_16_bits_and_text_images(tmp_path):
    path = save_ros_map(tmp_path, SHADES, "map.png")
    rows = np.rot90(SHADES)
    rgba = np.dstack([np.where(rows == 205, 254, rows)] * 3 + [np.where(rows == 205, 0, 255)]).astype(np.uint8)
    for pixels in rgba, rows.astype(np.uint16) * 257:
        PIL.Image.fromarray(pixels).save(tmp_path / "map.png")
        assert occupancy(path) == OCCUPANCY
    (tmp_path / "map.png").write_text("P2\n# CREATOR: map_saver\n3 2\n255\n" + " ".join(map(str, rows.ravel())) + "\n")
    assert occupancy(path) == OCCUPANCY


def test_a_map_that_was_copied_off_the_robot_and_edited_on_windows(tmp_path):
    path = save_ros_map(tmp_path, SHADES, origin=[-1.5, 2, 0.3], resolution=0.1)
    text = path.read_text().replace("map.pgm", "/home/robot/maps/map.pgm").replace("0.1", "1e-1")
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    body = read_ros_map(path, floor_z=3)
    assert (body["origin"], body["resolution_m"], body["floor_z"]) == ((-1.5, 2, 0.3), 0.1, 3)
    assert occupancy(path) == OCCUPANCY


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"resolution": 0}, "resolution"),
        ({"origin": [0, 0]}, "origin"),
        ({"origin": [0, float("nan"), 0]}, "origin"),
        ({"free_thresh": 0.9}, "free_thresh"),
        ({"mode": "costmap"}, "mode"),
    ],
)
def test_a_bad_field_is_named(tmp_path, fields, named):
    with pytest.raises(InvalidInput, match=named):
        read_ros_map(save_ros_map(tmp_path, SHADES, **fields))


@pytest.mark.parametrize(
    ("content", "error"),
    [(None, InvalidInput), (b"P5\n30 20\n255\nabc", InvalidInput), (b"P5\n9000 9000\n255\n", TooLarge)],
)
def test_a_missing_cut_or_huge_image_is_refused(tmp_path, content, error):
    path = save_ros_map(tmp_path, SHADES)
    (tmp_path / "map.pgm").unlink()
    if content:
        (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(error, match=r"map\.pgm"):
        read_ros_map(path)


def test_dark_grey_is_a_wall_in_a_map_but_not_in_a_mask(tmp_path):
    path = save_ros_map(tmp_path, np.array([[254, 0], [205, 128]]))
    assert occupancy(path) == [[0, 100], [-1, 100]]
    assert occupancy(path, is_mask=True) == [[0, 100], [-1, -1]]
