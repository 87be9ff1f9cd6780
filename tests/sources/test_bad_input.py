"""Bad frames are skipped and counted, damage gives a clear error, and what is too large is refused unexpanded."""

import contextlib
import struct
import zipfile
import zlib
from dataclasses import replace

import lzfse
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import writers
from harness.bag_writers import rvl, usual_robot
from harness.formats import WRITERS
from harness.writers import save
from scenekb.errors import InvalidInput, ScenekbError, TooLarge
from scenekb.sources.bags.rvl import decode_rvl
from scenekb.sources.binary import expand, zstd
from scenekb.sources.lzfse_blocks import expand_lzfse
from scenekb.sources.recording import open_recording
from scenekb.sources.report import make_report
from scenekb.sources.source import Unusable


def test_bad_frames_are_skipped_and_counted_by_reason(frames, tmp_path):
    writers.scannet(frames, tmp_path)
    (tmp_path / "depth/0.png").unlink()
    save(tmp_path / "color/2.png", b"not an image")
    save(tmp_path / "depth/3.png", (tmp_path / "depth/3.png").read_bytes()[:200])
    save(tmp_path / "pose/4.txt", "-inf -inf -inf -inf\n" * 4)
    save(tmp_path / "pose/6.txt", writers.table(2 * np.eye(4)))
    save(tmp_path / "depth/7.png", np.zeros((96, 128), np.uint16))
    save(tmp_path / "color/9.png", np.zeros((96, 128, 3), np.uint8))
    save(tmp_path / "depth/14.png", np.ones((50, 128), np.uint16))
    recording = open_recording(tmp_path)
    for _ in range(2):
        assert len(list(recording.frames())) == 7
        assert recording.skipped == {
            "missing depth file": 1,
            "unreadable image": 2,
            "non-finite or unreadable pose": 1,
            "pose that is not a rotation and a translation": 1,
            "no valid depth": 1,
            "black image": 1,
            "image of another shape than its calibration": 1,
        }


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("no valid depth", lambda frame: {"depth_m": frame.depth_m * np.nan}),
        ("black image", lambda frame: {"color": frame.color * 0}),
        ("non-finite or unreadable pose", lambda frame: {"world_T_camera": frame.world_T_camera * np.nan}),
    ],
)
def test_no_usable_frame_is_an_error_that_says_why(reason, spoil, frames, tmp_path):
    with pytest.raises(InvalidInput, match=f"No usable frame.*{reason}"):
        open_recording(writers.scannet([replace(frame, **spoil(frame)) for frame in frames], tmp_path))


@pytest.mark.slow
def test_one_good_frame_among_many_is_found(frames, tmp_path):
    black = replace(frames[0], color=frames[0].color * 0)
    recording = open_recording(writers.scannet([*[black] * 37, frames[0], *[black] * 30], tmp_path))
    assert [index for index, _ in recording.frames()] == [37]
    assert make_report(recording).usable_frames == 1


def largest_file(path):
    return max([path, *path.rglob("*")], key=lambda file: file.stat().st_size * file.is_file())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ROS 1 bag", "ROS 2 sqlite bag", "MCAP", "ScanNet .sens"])
def test_a_truncated_file_yields_its_readable_frames(name, frames, tmp_path):
    file = largest_file(path := WRITERS[name](frames, tmp_path))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    recording = open_recording(path)
    assert "truncated" in recording.notes[0]
    read = [frame for _, frame in recording.frames()]
    assert 5 <= len(read) < len(frames)
    assert np.allclose(read[-1].world_T_camera, frames[len(read) - 1].world_T_camera, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Record3D", "Stray Scanner"])
def test_a_truncated_phone_file_is_a_clear_error(name, frames, tmp_path):
    path = WRITERS[name](frames[:3], tmp_path)
    file = path if path.is_file() else path / "rgb.mp4"
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InvalidInput, match="cut short"):
        open_recording(path)


@pytest.mark.parametrize("side", [5000, 60000])
def test_an_image_past_the_limit_is_refused_from_its_header(side, frames, tmp_path):
    png = (writers.scannet(frames[:1], tmp_path) / "depth/0.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    save(tmp_path / "depth/0.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(TooLarge, match="16,777,216 pixels"):
        open_recording(tmp_path)


def test_expansion_stops_at_the_limit(monkeypatch):
    with pytest.raises(TooLarge):
        expand(zstd.compress(bytes(2 << 20)), "zstd", 1 << 20)
    swollen = lzfse.compress(bytes(1 << 20))
    monkeypatch.setattr(lzfse, "decompress", lambda data: pytest.fail("expanded"))
    with pytest.raises(Unusable):
        expand_lzfse(swollen, 1000)


@pytest.mark.slow
def test_archives_and_messages_past_the_limit_are_refused(frames, tmp_path):
    huge = bytes(129 << 20)
    with zipfile.ZipFile(tmp_path / "a.r3d", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("metadata", huge)
    save(tmp_path / "a.db3.zstd", zstd.compress(huge))
    robot = usual_robot(frames[:1])
    robot.publish("/big", 0, robot.compressed(robot.header(0, ""), "png", huge))
    for path in (tmp_path / "a.r3d", tmp_path / "a.db3.zstd", robot.write_bare_mcap(tmp_path)):
        with pytest.raises(TooLarge, match="limit"):
            open_recording(path)


PIECES = st.binary(max_size=6) | st.sampled_from([b"\xff" * 8, bytes(8), b"nan", b"1e999", b"-", b"\n", b"9" * 30])


def damage(draw, content):
    content = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, min(400, len(content))) | st.integers(0, len(content)))
        piece = draw(PIECES)
        content[at : at + draw(st.sampled_from([len(piece), len(piece), 0, 40, len(content)]))] = piece
    return bytes(content)


@pytest.fixture(scope="module", params=WRITERS)
def written(request, frames, tmp_path_factory):
    camera = frames[0].depth_camera.strided(2)
    small = [
        replace(
            f,
            color=f.color[::2, ::2].copy(),
            depth_m=f.depth_m[::2, ::2].copy(),
            color_camera=camera,
            depth_camera=camera,
        )
        for f in frames[:2]
    ]
    return WRITERS[request.param](small, tmp_path_factory.mktemp("damaged"))


@pytest.mark.slow
@settings(max_examples=30)
@given(st.data())
def test_a_damaged_recording_gives_frames_or_a_clear_error(written, draws):
    file = draws.draw(st.sampled_from(sorted(file for file in [written, *written.rglob("*")] if file.is_file())))
    whole = file.read_bytes()
    file.write_bytes(damage(draws.draw, whole))
    try:
        with contextlib.suppress(ScenekbError):
            for _, frame in open_recording(written).frames():
                assert np.isfinite(frame.world_T_camera).all() and np.isfinite(frame.color_T_depth).all()
                assert frame.depth_m.shape == (frame.depth_camera.height, frame.depth_camera.width)
                assert frame.color.shape == (frame.color_camera.height, frame.color_camera.width, 3)
    finally:
        file.write_bytes(whole)


@given(st.data())
def test_damaged_depth_codecs_give_an_image_or_a_clear_error(draws):
    depth = np.random.default_rng(0).integers(0, 4, (60, 80), np.uint16) * 900
    with contextlib.suppress(ScenekbError):
        assert decode_rvl(damage(draws.draw, rvl(depth))).ndim == 2
    with contextlib.suppress(ScenekbError):
        assert len(expand_lzfse(damage(draws.draw, lzfse.compress(depth.tobytes())), depth.nbytes)) == depth.nbytes
