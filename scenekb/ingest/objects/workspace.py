"""The records that objects are derived from, opened as needed between two checkpoints."""

from scenekb.ingest.objects.bodies import Bodies, Body
from scenekb.ingest.segments.studies import Studies
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.scene.map_state import MapState


class Workspace(Surfaces):
    def __init__(self, state: MapState) -> None:
        super().__init__(state)
        self.studies, self.bodies = Studies(state), Bodies(state)

    def save(self) -> None:
        self.tiles.save()
        self.bodies.save()

    def is_pinned(self, body: Body) -> bool:
        """What a person or a closer look has named or corrected is never merged away or broken up."""
        thing = self.state.unedited.get(body.object_id or "")
        return thing is not None and (thing.id in self.state.held or thing.source != "perceived")
