"""A part that a robot reports on is a thing in its own right, and becomes an object."""

from dataclasses import replace

from scenekb.ingest.commands.inspection import Provenance
from scenekb.ingest.details.layer import PartLayer
from scenekb.ingest.details.looks import LOOK, look_for
from scenekb.ingest.details.parts import part_of
from scenekb.ingest.details.traces import TRACE
from scenekb.ingest.site import Site
from scenekb.ingest.surfaces.sightings import color_and_roll
from scenekb.perception.crops import jpeg_of, object_crop
from scenekb.scene.object_records import iso_time

_ADOPTED = "adopted"  # the kind of a record, by a part's id: the object that it became


def as_object(site: Site, key: str, time_ns: int) -> str:
    """The id to report on. The object is like one that slow mode added, and the part's id keeps leading to it."""
    state = site.state
    if not (part := part_of(state, key)):
        return str(state.record(_ADOPTED, key, key))
    state.put_object(thing := replace(part, id=state.new_id("i")))
    state.put_record(TRACE, thing.id, state.record(TRACE, key))
    color, roll_deg = color_and_roll(site.context.keyframe(part.views[0].keyframe))
    state.put_crop(thing.id, jpeg_of(object_crop(color, part.views[0][1:], roll_deg), 256))
    origin = Provenance(
        change="added", models=[state.model], keyframes=list(part.keyframes), time=iso_time(time_ns) or "", by="report"
    )
    state.put_record("provenance", thing.id, origin.model_dump())
    if look := look_for(part.label, state.record):
        hits = {thing.id if own == key else own: chance for own, chance in look.hits.items()}
        state.put_record(LOOK, part.label, look._replace(hits=hits))
    site.layer(PartLayer).parts.drop(key)
    for kind in (_ADOPTED, "redirect"):
        state.put_record(kind, key, thing.id)
    return thing.id
