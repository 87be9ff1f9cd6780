"""Tables of poses: a header is honoured, and no row is lost in silence."""

import numpy as np
import pytest

from harness import writers
from harness.formats import assert_reads_as
from scenekb.errors import InvalidInput
from scenekb.sources.pose_table import PoseTable
from scenekb.sources.trajectory import stamped_rows

POSE = [1.0, 2.0, 3.0, 0.1, 0.7, 0.5, -0.5]
USUAL, W_FIRST = "1 2 3 0.1 0.7 0.5 -0.5", "1,2,3,-0.5,0.1,0.7,0.5"
ROSTOPIC = ",".join(
    f"field.pose.{name}" for name in [*map("position.".__add__, "xyz"), *map("orientation.".__add__, "xyzw")]
)
TABLES = [
    f"7.5 {USUAL}",
    f"2024 run\n# timestamp tx ty tz qx qy qz qw\n7.5 {USUAL}",
    f"time,x,y,z,qw,qx,qy,qz\n7.5,{W_FIRST}",
    f"# The columns are time x y z qw qx qy qz\n7.5,{W_FIRST}",
    f"t x y z w x y z\n7.5,{W_FIRST}",
    f"Time (ms),Pos X,Pos Y,Pos Z,Quat W,Quat X,Quat Y,Quat Z\n7500,{W_FIRST}",
    "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], "
    f"v_RS_R_x [m s^-1]\n7500000000,{W_FIRST},9",
    f"%time,field.header.seq,field.header.stamp,field.header.frame_id,{ROSTOPIC}\n9 4 7.5 map {USUAL}",
    "qx;qy;qz;qw;x_mm;y_mm;z_mm;stamp\n0,1;0,7;0,5;-0,5;1000;2000;3000;7,5",
    f"7.5 {USUAL} 31",
    f"time x y z q1 q2 q3 q4\n7.5 {USUAL}",
]


def saved(folder, text):
    writers.save(folder / "poses.txt", text)
    return folder / "poses.txt"


@pytest.mark.parametrize("text", TABLES)
def test_the_header_says_what_the_columns_hold(text, tmp_path):
    stamps_ns, rows = stamped_rows(saved(tmp_path, text))
    assert stamps_ns.tolist() == [7_500_000_000]
    np.testing.assert_allclose(rows, [POSE])


def test_a_header_without_a_quaternion_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="no column qx, qy, qz, qw"):
        PoseTable(saved(tmp_path, "time x y z roll pitch yaw\n7.5 1 2 3 1 0 0"))


@pytest.mark.parametrize(
    "row",
    ["2 1 2 3 0.1 0.7", f"noon {USUAL}", "2 1 2 3 0 0 0 0", "2 nan 2 3 0 0 0 1", "tracking lost", f"2 {USUAL} 4 4"],
)
def test_a_row_that_cannot_be_read_is_named(row, tmp_path):
    heading = "# a run\n"
    path = saved(tmp_path, f"{heading}1 {USUAL}\n{row}\n\n{heading}3 {USUAL}\n")
    with pytest.raises(InvalidInput, match=r"1 row\(s\) of .*poses\.txt .*: line 3\."):
        stamped_rows(path)
    assert stamped_rows(path, notes=(notes := []))[0].tolist() == [10**9, 3 * 10**9]
    assert "line 3." in notes[0]


@pytest.mark.parametrize("heading", ["", "0 0 1\n"])
def test_matrices_one_under_another(heading, frames, tmp_path):
    poses = [frame.world_T_camera for frame in frames[:3]]
    path = saved(tmp_path, "".join(heading + writers.table(pose) for pose in poses))
    np.testing.assert_allclose(PoseTable(path).poses(), poses)


def test_a_recording_honours_its_header_and_names_a_bad_row(frames, tmp_path):
    rows = [[writers.seconds(f), *np.roll(writers.xyz_xyzw(f.world_T_camera), 1)] for f in frames[:3]]
    text = writers.table([["time", "qw", "x", "y", "z", "qx", "qy", "qz"], *rows, ["1", "cut"]])
    writers.save(writers.tum(frames[:3], tmp_path) / "groundtruth.txt", text)
    assert "line 5" in assert_reads_as(tmp_path, frames[:3]).notes[0]


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(InvalidInput, match=r"line 1\."):
        stamped_rows(saved(tmp_path, f"1 about {USUAL}\n2 {USUAL}\n3 {USUAL}\n"))
