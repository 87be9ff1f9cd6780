"""Where a deployment is, and what its sender should know of it."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from pydantic import BaseModel, Field

from scenekb.errors import Missing
from scenekb.graphstore.queue import HELD_BACK
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.ingest import arrears
from scenekb.ingest.surfaces import quality
from scenekb.ingest.surfaces.pose_track import TRACK, Track
from scenekb.scene.deployment import Deployment

_MOST_REASONS = 5


class DeploymentReport(Deployment):
    set_aside: int = Field(description="Frames that are stored and not mapped. The map's summary names each")
    notes: list[str] = Field(description="What went wrong, and what to do")


class Standing(BaseModel):
    deployment: DeploymentReport
    map: str = Field(description="The map that holds it: the one asked for, or a side map")
    fused: bool
    reason: str | None = Field(default=None, description="Why an alignment left it apart")
    revision: int


def holder(store: Store, name: str, deployment: str) -> tuple[MapReader, Deployment]:
    reader = store.reader(name)
    with suppress(Missing):
        return reader, reader.deployment(deployment)
    if side := store.side_map(reader.row, deployment):
        with suppress(Missing):
            return (apart := store.reader_of(side)), apart.deployment(deployment)
    return reader, reader.deployment(deployment)  # the side map may have been taken over just now


def standing(store: Store, name: str, deployment: str, reason: str | None = None) -> Standing:
    reader, found = holder(store, name, deployment)
    set_aside = reader.set_aside(deployment)
    notes = [*_set_aside_notes(set_aside), *_clock_notes(found), *filter(None, [arrears_note(reader)])]
    if counts := reader.record(quality.RECORD, deployment):
        track = reader.record(TRACK, deployment)
        notes += quality.Quality(*counts).notes(Track(*track).corrections if track else 0)
    report = DeploymentReport(**found.model_dump(), set_aside=len(set_aside), notes=notes)
    return Standing(
        deployment=report, map=reader.name, fused=reader.name == name, reason=reason, revision=reader.revision
    )


def arrears_note(reader: MapReader) -> str | None:
    if not (record := reader.record(*arrears.RECORD)):
        return None
    return (
        f"{arrears.Arrears(*record)}. Objects are still mapped and every frame is kept, but that part of the map is "
        "out of date until a later try succeeds. The service's log has the traceback; please report it."
    )


def _set_aside_notes(frames: list[tuple[str, str, str]]) -> list[str]:
    first_key = {reason: key for _, key, reason in reversed(frames)}
    counts = Counter(reason for _, _, reason in frames)
    notes = [
        f"Set aside {count} frame(s), from {first_key[reason]!r} on. {reason}"
        for reason, count in counts.most_common(_MOST_REASONS)
    ]
    if rest := counts.total() - sum(count for _, count in counts.most_common(_MOST_REASONS)):
        notes.append(f"Set aside {rest} more. `scenekb maps list --json` names each.")
    if frames:
        jumps = ", and with --jumps it believes those held back" * any(why.startswith(HELD_BACK) for why in counts)
        notes.append(f"Their images are kept: `scenekb deployments retry` tries them again{jumps}.")
    return notes


def _clock_notes(deployment: Deployment) -> list[str]:
    if not deployment.clock_ahead_s:
        return []
    return [
        f"The run's clock is ahead of the service's by {timedelta(seconds=deployment.clock_ahead_s)}, so its frames "
        "are dated by when they arrived. Set the clock that is wrong."
    ]
