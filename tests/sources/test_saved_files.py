"""Text files as editors, spreadsheets and other systems leave them."""

import re

import pytest

from harness import writers
from harness.formats import assert_reads_as
from scenekb.errors import InvalidInput
from scenekb.sources.recording import open_recording
from scenekb.sources.text import stamp_ns

EDITS = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace(" ", ", "),
    "tabs and no last newline": lambda text: text.replace(" ", "\t").rstrip(),
    "title, comments and blank rows": lambda text: (
        "Exported 2024 run\n% made by hand\n\n" + text.replace("\n", "\n\n,,\n# ok\n")
    ),
    "quoted, with semicolons": lambda text: re.sub(r"\S+", r'"\g<0>"', text).replace(" ", ";"),
}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("write", [writers.scannet, writers.tum, writers.replica, writers.arkitscenes])
def test_edited_tables_read_the_same(write, edit, frames, tmp_path):
    write(frames[:3], tmp_path)
    for file in tmp_path.rglob("*"):
        if file.suffix in (".txt", ".traj", ".pincam"):
            writers.save(file, EDITS[edit](file.read_text()))
    assert not assert_reads_as(tmp_path, frames[:3]).skipped


def test_named_columns_in_any_order_and_an_empty_cell(frames, tmp_path):
    rows = [[*writers.xyz_xyzw(frame.world_T_camera)[::-1], n, "ok"] for n, frame in enumerate(frames[:4])]
    rows[0][5] = ""
    header = ["QW", "QZ", "QY", "QX", "TZ", "TY", "TX", "frame", "remarks"]
    writers.save(writers.plain_folder(frames[:4], tmp_path) / "poses.csv", writers.table([header, *rows], ","))
    assert assert_reads_as(tmp_path, frames[1:4]).skipped == {"non-finite or unreadable pose": 1}


def test_decimal_commas(frames, tmp_path):
    poses = writers.plain_folder(frames[:3], tmp_path) / "poses.csv"
    poses.write_text(poses.read_text().replace(",", ";").replace(".", ","))
    assert_reads_as(tmp_path, frames[:3])


@pytest.mark.slow
@pytest.mark.parametrize("write", [writers.seven_scenes, writers.scannet, writers.tum, writers.plain_folder])
def test_capital_extensions_and_stray_files(write, frames, tmp_path):
    write(frames[:11], tmp_path)
    for file in [file for file in tmp_path.rglob("*") if file.is_file() and file.name != "poses.csv"]:
        file.rename(file.with_suffix(file.suffix.upper()))
        for stray in (".DS_Store", "Thumbs.db", "notes 2.md", f"._{file.name}", f"{file.name}.bak"):
            (file.parent / stray).write_bytes(b"\0\5\26\7")
    assert not assert_reads_as(tmp_path, frames[:11]).skipped


def test_text_in_another_encoding_is_named(frames, tmp_path):
    poses = writers.tum(frames[:2], tmp_path) / "groundtruth.txt"
    poses.write_text(poses.read_text(), "utf-16")
    with pytest.raises(InvalidInput, match=r"groundtruth\.txt is not UTF-8"):
        open_recording(tmp_path)


def test_stamps_keep_every_digit():
    assert stamp_ns("1700000000.123456789") == stamp_ns("1700000000123456789") == 1_700_000_000_123_456_789
    assert stamp_ns("1700000000123") == stamp_ns("1700000000123000") == 1_700_000_000_123_000_000
