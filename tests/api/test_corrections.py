from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenekb.client.upload import upload
from scenekb.errors import Conflict, InvalidInput
from scenekb.geometry.poses import pose_from
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from scenekb.sources.simulator.recording import FRAME_PERIOD_NS

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()
FIRST = SimulatedRecording(HOME, TOUR, masks="labelled", start_ns=1_700_000_000 * 10**9)
LATER = replace(FIRST, start_ns=FIRST.start_ns + 86_400 * 10**9)
BRIEF = replace(FIRST, tour=TOUR[:4])


def positions(scene):
    return {found["id"]: np.array(found["position"]) for found in scene.export()["objects"]}


def test_new_poses_merge_what_drift_doubled(cli, scene, tmp_path):
    upload(scene, FIRST, "first")
    before = positions(scene)
    upload(scene, replace(LATER, world_T_home=pose_from(np.eye(3), (20, 0, 0))), "drifted", same_frame=True)
    doubles = positions(scene).keys() - before.keys()
    assert len(doubles) > 5
    with pytest.raises(InvalidInput, match="no pose for"):
        scene.put("deployments/drifted/poses", {"trajectory": [[0, 0, 0, 0, 0, 0, 0, 1]]})

    rows = [
        [frame.timestamp_ns / 1e9, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()]
        for (_, frame), pose in zip(LATER.frames(), TOUR, strict=True)
    ]
    w_first = np.array(rows)[:, [0, 1, 2, 3, 7, 4, 5, 6]]
    np.savetxt(file := tmp_path / "poses.csv", w_first, "%.6f", ",", header="time,x,y,z,qw,qx,qy,qz", comments="")
    done = cli("deployments", "correct", "drifted", "--trajectory", file, "--map", scene.name)
    assert done.returncode == 0, done.stderr
    after = positions(scene)
    assert len(after) == len(before)
    assert all(np.linalg.norm(after[key] - position) < 0.05 for key, position in before.items())
    assert {scene.get("timeline", id=key)["id"] for key in doubles} <= before.keys()
    assert all(place["position"][0] < 15 for place in scene.export()["places"])


def stamped(poses):
    return [
        [FIRST.start_ns + index * FRAME_PERIOD_NS, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()]
        for index, pose in enumerate(poses)
    ]


def test_wrong_poses_are_refused_and_a_correction_can_be_undone(scene):
    upload(scene, BRIEF, "first")
    before, true = scene.export(), stamped(BRIEF.tour)
    y_up, shift = pose_from(Rotation.from_euler("x", -90, degrees=True).as_matrix()), pose_from(np.eye(3), (3, 0, 0))
    for said, trajectory in {
        "quaternion order is wxyz": [[*row[:4], row[7], *row[4:7]] for row in true],
        "tilt the run by 90 degrees": stamped(y_up @ BRIEF.tour),
        "jump 10 km": [true[0], [true[1][0], 1e4, *true[1][2:]], *true[2:]],
        "row 2 of the trajectory": [true[0], [*true[1][:4], 0, 0, 0, 0], *true[2:]],
        "two poses for the time": [*true, [true[0][0], *true[1][1:]]],
        "5,000 km from": stamped(pose_from(np.eye(3), (0, 5e6, 0)) @ BRIEF.tour),
    }.items():
        with pytest.raises(InvalidInput, match=said):
            scene.put("deployments/first/poses", {"trajectory": trajectory})
    assert scene.export() == before

    was = positions(scene)
    moved = scene.put("deployments/first/poses", {"trajectory": stamped(shift @ BRIEF.tour)})
    assert moved["moved_m"] == pytest.approx(3)
    assert min(position[0] for position in positions(scene).values()) > 1
    scene.delete("deployments/first/poses")
    assert all(np.linalg.norm(positions(scene)[key] - position) < 0.1 for key, position in was.items())
    with pytest.raises(Conflict, match="no correction to undo"):
        scene.delete("deployments/first/poses")


def test_a_removal_names_what_others_would_lose_and_sending_again_restores_it(scene):
    runs = {name: replace(BRIEF, start_ns=BRIEF.start_ns + day * 86_400 * 10**9) for day, name in enumerate("abc")}
    for name, run in runs.items():
        upload(scene, run, name, same_frame=True)
    count = len(positions(scene))
    scene.request("DELETE", "deployments/a", params={"accept_loss": True})
    before = scene.export()
    with pytest.raises(Conflict, match=r"loses \d+ object.*table.* and the free space .* which 'c' saw too"):
        scene.delete("deployments/b")
    assert scene.export() == before

    assert scene.request("DELETE", "deployments/b", params={"accept_loss": True})["loss"]
    assert upload(scene, runs["c"], "c").new_keyframes
    assert len(positions(scene)) == pytest.approx(count, abs=1)
    assert not upload(scene, runs["c"], "c").new_keyframes


def test_removing_a_deployment_undoes_what_it_saw(cli, scene):
    upload(scene, FIRST, "first")
    before, can = positions(scene), scene.find("trash can")["matches"][0]["id"]
    upload(scene, replace(LATER, home=HOME.without("trash_can_1")), "later", same_frame=True)
    changes = scene.get("changes", since="first")["changes"]
    assert [(change["id"], change["kind"]) for change in changes if change["kind"] != "first_seen"] == [
        (can, "removed")
    ]
    assert can in [found["id"] for found in scene.get("past", at="first")["objects"]]

    assert cli("deployments", "remove", "later", "--map", scene.name, "--yes").returncode == 0
    assert positions(scene).keys() == before.keys()
    assert [each["id"] for each in scene.get()["deployments"]] == ["first"]
    assert scene.get("changes", since="first")["changes"] == []
    with pytest.raises(Conflict, match="only deployment"):
        scene.delete("deployments/first")
