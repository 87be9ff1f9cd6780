"""An upload with a progress bar."""

from rich.console import Console
from rich.progress import Progress

from scenekb.client import MapClient
from scenekb.client.upload import FrameSource, Upload, upload
from scenekb.geometry.arrays import Pose


def upload_with_progress(
    scene: MapClient,
    recording: FrameSource,
    frame_count: int,
    deployment: str | None = None,
    same_frame: bool = False,
    map_T_world: Pose | None = None,
) -> Upload:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Sending", total=frame_count)
        return upload(
            scene,
            recording,
            deployment,
            same_frame,
            map_T_world,
            on_sent=lambda index: progress.update(task, completed=index),
            on_backlog=lambda left, sent: progress.update(
                task, description="Mapping", completed=sent - left, total=sent
            ),
        )
