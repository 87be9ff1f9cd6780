"""Gathers the views that bear on a cloud, and has the models study a few more where they have seen too little."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.layer import Context
from scenekb.ingest.segments.cloud import SURFEL_M2, Cloud
from scenekb.ingest.segments.cut import cut
from scenekb.ingest.segments.evidence import Witness
from scenekb.ingest.segments.masking import study
from scenekb.ingest.segments.studies import Studies, Study
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.surfels import Surfels
from scenekb.ingest.surfaces.view_choice import Sight, choose_views, note_studied, sight_of
from scenekb.ingest.tuning import VIEWS
from scenekb.perception.cpu.runtime import on_all_cores
from scenekb.scene.frame import Frame

_SPARSE = 8  # one surfel in so many is enough for choosing
_INTRICATE_SURFELS = 40  # a larger patch is a plain surface, and less worth a look
_BATCH = 16  # images in memory


class Survey:
    def __init__(self, studies: Studies, surfels: Surfels, cloud: Cloud, sightings: list[Sighting]) -> None:
        self._studies, self._surfels, self._cloud = studies, surfels, cloud
        self.studied = np.zeros(len(surfels), np.float32)  # from 0 to 1: how well the models have seen each surfel
        self._born = np.ascontiguousarray(surfels["born"])
        self._witnesses: dict[int, Witness] = {}
        known = {sighting: found for sighting in sightings if (found := studies.get(sighting.keyframe))}
        self._known = list(known)
        self._candidates = [one for one in sightings if one not in known or known[one].descriptors is None]
        for sight in on_all_cores(self._sight, self._known):
            self._add(sight, known[sight.sighting])

    @property
    def witnesses(self) -> list[Witness]:
        return [self._witnesses[keyframe] for keyframe in sorted(self._witnesses)]

    def extend(self, context: Context, wanted: Bools, least_gain: float) -> int:
        """Studies the views that show most of the `wanted` surfels. Returns how many."""
        cloud = self._cloud
        patches = cut(cloud, np.zeros(len(cloud.links), np.float32), np.zeros(len(cloud.points), np.int32))
        with context.stopwatch("choose views"):
            chosen = self._choose(patches, wanted & (patches >= 0), least_gain)

        def run(job: tuple[Sight, Frame]) -> Study:
            sight, frame = job
            shown = sight.only(patches[sight.indices] >= 0)
            return study(context.models, frame, sight.sighting.roll_deg, shown.places, patches[shown.indices])

        for start in range(0, len(chosen), _BATCH):
            jobs = [(self._sight(one), context.keyframe(one.keyframe).frame) for one in chosen[start : start + _BATCH]]
            with context.stopwatch("models"):
                results = on_all_cores(run, jobs)
            for (sight, _), result in zip(jobs, results, strict=True):
                self._add(sight, self._studies.put(sight.sighting.keyframe, result))
        return len(chosen)

    def _choose(self, patches: Ints, wanted: Bools, least_gain: float) -> list[Sighting]:
        sample = np.flatnonzero(wanted)[::_SPARSE]
        points, normals = self._cloud.points[sample], self._cloud.normals[sample]
        interest: Floats = np.sqrt(_INTRICATE_SURFELS / np.bincount(patches + 1)[patches[sample] + 1]).clip(max=1)
        is_firm = self._surfels["support"][sample] > 1
        unstudied = np.flatnonzero(is_firm & (self.studied[sample] == 0))
        interest[unstudied[self._are_newcomers(sample[unstudied])]] *= VIEWS.newcomer_interest
        sights = [sight_of(sighting, points, normals) for sighting in self._candidates]
        born = self._born[sample]
        sights = [sight.only(born[sight.indices] <= sight.sighting.keyframe) for sight in sights]
        return choose_views(sights, self.studied[sample], interest * _SPARSE * SURFEL_M2, least_gain)

    def _are_newcomers(self, indices: Ints) -> Bools:
        """Those that an earlier studied view shows to have been put there since."""
        points, normals = self._cloud.points[indices], self._cloud.normals[indices]
        lab, is_free = self._surfels["lab"][indices], self._surfels["owner"][indices] == 0
        found = np.zeros(len(indices), bool)
        for sighting in self._known:
            differs = sighting.look(points, normals)[1] & ~sighting.shows(points, normals, lab)
            found |= (self._born[indices] > sighting.keyframe) & (differs | is_free & sighting.sees_through(points))
        return found

    def _sight(self, sighting: Sighting) -> Sight:
        """A view says nothing of what has been put there since, even if that lies flat."""
        cloud = self._cloud
        sight = sight_of(sighting, cloud.points, cloud.normals)
        kept = self._born.take(sight.indices) <= sighting.keyframe
        later = sight.indices[~kept]
        kept[~kept] = sighting.shows(cloud.points[later], cloud.normals[later], self._surfels["lab"][later])
        return sight.only(kept)

    def _add(self, sight: Sight, known: Study) -> None:
        if len(sight.indices):
            self._witnesses[sight.sighting.keyframe] = Witness(sight, known)
            if known.descriptors is not None:
                note_studied(self.studied, sight)
