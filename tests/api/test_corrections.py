from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenekb.client.upload import upload
from scenekb.errors import Conflict, InvalidInput
from scenekb.geometry.poses import pose_from
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()
FIRST = SimulatedRecording(HOME, TOUR, masks="labelled", start_ns=1_700_000_000 * 10**9)
LATER = replace(FIRST, start_ns=FIRST.start_ns + 86_400 * 10**9)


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
    np.savetxt(file := tmp_path / "poses.txt", rows, "%.6f")
    done = cli("deployments", "correct", "drifted", "--trajectory", file, "--map", scene.name)
    assert done.returncode == 0, done.stderr
    after = positions(scene)
    assert len(after) == len(before)
    assert all(np.linalg.norm(after[key] - position) < 0.05 for key, position in before.items())
    assert {scene.get("timeline", id=key)["id"] for key in doubles} <= before.keys()
    assert all(place["position"][0] < 15 for place in scene.export()["places"])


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
