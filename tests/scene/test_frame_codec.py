from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenekb.errors import InvalidInput, ScenekbError, TooLarge
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.scene.frame import Frame
from scenekb.scene.frame_codec import check_new_frame, decode_frame, encode_frame
from scenekb.scene.packing import pack, unpack

DEPTH_M = np.array([[1.2344, np.nan, 0], [np.inf, -1, 70]], np.float32)
FRAME = Frame(
    5,
    np.full((4, 6, 3), (200, 30, 10), np.uint8),
    DEPTH_M,
    Camera(6, 4, 8, 8, 2.5, 1.5),
    Camera(3, 2, 4, 4, 1, 0.5),
    np.eye(4),
    masks=np.full((4, 6), 300, np.uint16),
    mask_labels={300: "кружка"},
)


def test_a_frame_comes_back_to_the_millimetre():
    frame = decode_frame(encode_frame(FRAME))
    assert frame.depth_m[0, 0] == pytest.approx(1.234)
    assert np.isnan(frame.depth_m.ravel()[1:]).all()
    assert frame.color[0, 0].tolist() == pytest.approx([200, 30, 10], abs=3)
    assert (frame.masks == 300).all()
    assert (frame.color_camera, frame.mask_labels) == (FRAME.color_camera, FRAME.mask_labels)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"world_T_camera": np.full((4, 4), np.nan)}, "world_T_camera"),
        ({"world_T_camera": np.diag([2.0, 2, 2, 1])}, "rigid"),
        ({"depth_camera": Camera(6, 4, 4, 4, 1, 1)}, "is 3 x 2, but its camera is 6 x 4"),
        ({"color_camera": Camera(6, 4, 0, 8, 1, 1)}, "color_camera"),
        ({"depth_camera": Camera(3, 2, 0.1, 0.1, 1, 0.5)}, "would see 171 by 165 degrees.*not in millimetres"),
        ({"color_camera": Camera(6, 4, 0.8, 1.2, 0.5, 0.5)}, "shares of the image"),
        ({"color_camera": Camera(6, 4, 8, 8, 640, 360)}, "cx 640"),
        ({"depth_camera": Camera(3, 2, 4e6, 4e6, 1, 0.5)}, "0 by 0 degrees"),
        ({"depth_camera": Camera(3, 2, 4, 40, 1, 0.5)}, "fy 40"),
        ({"color_T_depth": pose_from(np.eye(3), (15, 0, 0))}, "15 m apart"),
    ],
)
def test_a_bad_frame_is_refused_by_name(change, said):
    with pytest.raises(InvalidInput, match=said):
        check_new_frame(encode_frame(replace(FRAME, **change)))


def test_a_huge_image_is_refused_from_its_header():
    wide = cv2.imencode(".png", np.zeros((1, 9000), np.uint16))[1].tobytes()
    with pytest.raises(TooLarge):
        decode_frame(pack(unpack(encode_frame(FRAME)) | {"depth_mm": wide}))


@pytest.mark.parametrize(
    ("change", "refusal", "said"),
    [
        ({"color_camera": (8000, 8000, 8000, 8000, 4000, 4000)}, TooLarge, "16,777,216 pixels"),
        ({"mask_labels": dict.fromkeys(range(1001), "mug")}, TooLarge, "1001 masks"),
        ({"depth_mm": cv2.imencode(".png", np.ones((2, 3), np.uint8))[1].tobytes()}, InvalidInput, "8 bits"),
    ],
)
def test_a_new_frame_is_held_to_the_limits(change, refusal, said):
    check_new_frame(encode_frame(FRAME))
    with pytest.raises(refusal, match=said):
        check_new_frame(pack(unpack(encode_frame(FRAME)) | change))


@given(st.data())
def test_damage_gives_a_frame_or_a_clear_error(data):
    body = encode_frame(FRAME)
    start = data.draw(st.integers(0, len(body)))
    damaged = body[:start] + data.draw(st.binary(max_size=4)) + body[start + data.draw(st.integers(0, 4)) :]
    with suppress(ScenekbError):
        assert decode_frame(damaged).depth_m.ndim == 2
