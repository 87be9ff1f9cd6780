import json

import numpy as np
import PIL.Image
import pytest
import typer
from typer.testing import CliRunner

from harness import writers
from harness.formats import FAULTS
from scenekb.cli.commands import check


def run(*args):
    app = typer.Typer()
    app.add_typer(check.app)
    return CliRunner().invoke(app, ["check", *map(str, args)])


@pytest.mark.slow
def test_the_report_names_the_reading_and_the_bad_frames(frames, tmp_path):
    path = FAULTS["--poses world-to-camera"](frames, tmp_path / "run")
    writers.save(path / f"rgb/{writers.seconds(frames[3])}.png", b"")
    text = run(path, "--picture", tmp_path / "check.png").stdout
    for expected in ("TUM RGB-D", "14 of 15", "unreadable image: 1", "5000 per metre", "+Z", "poses are inverted"):
        assert expected in text
    panels = np.split(np.array(PIL.Image.open(tmp_path / "check.png")), 3, axis=1)
    assert all((panel[40:] < 250).any(-1).mean() > 0.05 for panel in panels)


@pytest.mark.slow
def test_flags_reach_the_reader(frames, tmp_path):
    flags = ["--up", "-y", "--depth-scale", 2000, "--camera-axes", "opengl", "--intrinsics", "90,90,64,48"]
    report = json.loads(run(writers.tum(frames, tmp_path), "--json", "--trust-poses", *flags).stdout)
    assert (report["up_world"], report["depth_camera"]["fx"]) == ([0, -1, 0], 90)
    assert {"depth_scale": 2000, "camera_axes": "opengl"}.items() <= report["convention"].items()


def test_bad_flags_are_named(tmp_path):
    for flag, value in (("--up", "0,0,0"), ("--intrinsics", "1,2,nan,4"), ("--depth-scale", "0")):
        result = run(tmp_path, flag, value)
        assert result.exit_code == 2 and flag in result.stderr
