"""Groups the surfaces of one window afresh: studies views, cuts patches, merges them, and continues the bodies."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Box
from scenekb.ingest.layer import Context
from scenekb.ingest.objects import identity
from scenekb.ingest.objects.bodies import Body, Looks
from scenekb.ingest.objects.fitted import fitted
from scenekb.ingest.objects.mask_labels import mask_labels
from scenekb.ingest.objects.merge_tree import Grouping, Standing, group
from scenekb.ingest.objects.segment_records import write_segments
from scenekb.ingest.objects.shapes import shape_of
from scenekb.ingest.objects.traits import with_traits
from scenekb.ingest.objects.window import Window
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.cloud import Cloud, cloud_of, members_of, without_small
from scenekb.ingest.segments.cut import cut
from scenekb.ingest.segments.evidence import SEEN, STUDIED, Evidence, evidence_of, mask_costs
from scenekb.ingest.segments.ground import ground_z
from scenekb.ingest.segments.studies import Origin
from scenekb.ingest.segments.survey import Survey
from scenekb.ingest.surfaces.surfels import LOOSE, STRUCTURE, Surfels, Tile, chosen_from
from scenekb.ingest.tuning import CUT, GROUPING, IDENTITY, VIEWS

_JUDGED = 0.3  # how well a surfel must have been studied for "no thing" to be remembered
_BETTER = 1.25  # times the evidence, for a held body to be described again
_RESHAPED = 0.05  # of a held body's surfels

Ended = tuple[Body, int | None]  # with the number of the body that took it over


class Pace(NamedTuple):
    finishing: bool  # no better view of these tiles is expected soon
    may_study: bool = True
    renewing: bool = False  # the surfels were fused again, so even a held body has a new shape


@dataclass
class Regrouped:
    changed: list[Body] = field(default_factory=list)
    ended: list[Ended] = field(default_factory=list)


class Patches(NamedTuple):
    labels: Ints  # for each surfel, or -1
    evidence: Evidence
    owners: Ints  # for each patch, the held body that it is, or 0


def regroup(context: Context, work: Workspace, due: Collection[Tile], pace: Pace) -> Regrouped:
    window = Window(work, due)
    if not window.tiles:
        return Regrouped()
    with context.stopwatch("gather views"):
        cloud = cloud_of(window.surfels)
        survey = Survey(work.studies, window.surfels, cloud, work.sightings.of(window.tiles))
    least_gain = VIEWS.least_gain if pace.finishing else VIEWS.least_gain_on_the_move
    studies = survey.extend(context, window.is_due, least_gain) if pace.may_study else 0
    held = window.held(survey.studied)
    news = np.count_nonzero(window.surfels["born"] > work.state.record("objects", "grouped_at", 0))
    if not (studies or pace.renewing) and news < IDENTITY.least_news and len(held) == len(window.bodies):
        return Regrouped()
    with context.stopwatch("cut"):
        if not (patches := patches_of(window, cloud, survey, held)):
            return Regrouped()
    with context.stopwatch("group"):
        grouping = _group(context, window, patches, pace, has_new_studies=bool(studies))
    with context.stopwatch("identify"):
        return _Update(context, work, window, survey, patches, pace).apply(grouping, held)


def patches_of(window: Window, cloud: Cloud, survey: Survey, held: list[Body]) -> Patches | None:
    fences = np.where(np.isin(window.owners, [body.number for body in held]), window.owners, 0)
    labels = cut(cloud, mask_costs(cloud, survey.witnesses), fences)
    labels[fences > 0] = labels.max() + 1 + np.unique(fences[fences > 0], return_inverse=True)[1]
    if (labels := without_small(labels, 1)).max() < 0:
        return None
    owners = np.zeros(labels.max() + 1, int)
    owners[labels[fences > 0]] = fences[fences > 0]
    return Patches(labels, evidence_of(cloud, window.surfels["support"].copy(), labels, survey.witnesses), owners)


def _group(context: Context, window: Window, patches: Patches, pace: Pace, has_new_studies: bool) -> Grouping:
    evidence, columns = patches.evidence, patches.evidence.columns
    judged = np.bincount(patches.labels + 1, window.owners < 0)[1:]
    # Where the recording has its own masks, what they leave out is unlikely to be a thing.
    is_supplied = (columns.origins == SEEN) & np.isin(columns.views, columns.views[columns.origins >= Origin.SUPPLIED])
    least = GROUPING.least_chance if pace.finishing else GROUPING.least_chance_unfinished
    least_chances = np.where(evidence.votes @ is_supplied > 0, GROUPING.least_chance_supplied, least)
    # With its neighbours held, a scrap looks more like a whole than it did. Only a new view can speak for it.
    least_chances += judged / evidence.sizes * (GROUPING.second_thoughts if has_new_studies else 4)
    return group(with_traits(evidence, context.models), fitted(), Standing(patches.owners > 0, judged), least_chances)


class _Update:
    """Writes one grouping into the surfels, the bodies and the segments."""

    def __init__(
        self, context: Context, work: Workspace, window: Window, survey: Survey, patches: Patches, pace: Pace
    ) -> None:
        self._context, self._work, self._window, self._survey = context, work, window, survey
        self._patches, self._pace = patches, pace

    def apply(self, grouping: Grouping, held: list[Body]) -> Regrouped:
        window, bodies = self._window, self._work.bodies
        owners = self._owners(grouping)
        is_held = np.isin(window.owners, [body.number for body in held])
        is_kept = is_held & (window.surfels["segment"] > 0)
        is_cut = ~is_kept & (owners != STRUCTURE) & (self._patches.labels >= 0)
        is_cut &= ~self._by_surfel(grouping.is_structure, False)
        labels, pairs = np.full(len(owners), -1), (self._by_surfel(grouping.segments, 0) << 32) + owners.clip(0)
        labels[is_cut] = np.unique(pairs[is_cut], return_inverse=True)[1]
        before = np.where(is_kept, 0, window.surfels["segment"])
        segments = identity.numbered(without_small(labels, CUT.speck_surfels + 1), before, bodies.new_number, {})
        segments[is_kept] = window.surfels["segment"][is_kept]
        window.write(owners, segments)

        result, heirs = Regrouped(self._bodies(owners, grouping, held)), identity.heirs(window.owners, owners)
        for body in window.bodies:
            if heirs.get(body.number) != body.number and not (owners == body.number).any():
                result.ended.append((body, heirs.get(body.number)))
                bodies.drop(body.number)
        is_fresh = ~is_kept | self._pace.renewing
        write_segments(self._context.models, self._work, window, self._survey.witnesses, is_fresh)
        return result

    def _by_surfel(self, by_patch: np.ndarray, otherwise: float) -> np.ndarray:
        return np.append(by_patch, otherwise)[self._patches.labels]

    def _owners(self, grouping: Grouping) -> Ints:
        window, patches = self._window, self._patches
        things = self._by_surfel(grouping.things, -1)
        # What lies only in the window's margin may be a corner of something larger.
        counts = np.bincount(things + 1, window.is_due | (window.owners > 0))
        things[counts[things + 1] == 0] = -1
        fixed = dict(
            zip(*(part[patches.owners > 0].tolist() for part in (grouping.things, patches.owners)), strict=True)
        )
        things, fixed = identity.kept_from_swallowing(things, window.owners, fixed)
        owners = identity.numbered(things, window.owners, self._work.bodies.new_number, fixed)
        verdicts = np.where(self._by_surfel(grouping.is_structure, False), STRUCTURE, LOOSE)
        is_judged = window.is_due & (self._survey.studied > _JUDGED) & self._pace.finishing
        return np.where(owners > 0, owners, np.where(is_judged, verdicts, window.owners.clip(max=0))).astype(np.int32)

    def _bodies(self, owners: Ints, grouping: Grouping, held: list[Body]) -> list[Body]:
        """Those that are new or have changed."""
        numbers, labels = np.unique(np.append(owners.clip(0), 0), return_inverse=True)
        by_patch = np.zeros(len(self._patches.owners), int)
        by_patch[self._patches.labels[self._patches.labels >= 0]] = labels[:-1][self._patches.labels >= 0]
        rows = self._patches.evidence.merged(by_patch)
        ground, given = ground_z(self._patches.evidence), mask_labels(rows, self._survey.witnesses)
        changed = []
        for row, members in enumerate(members_of(labels[:-1] - 1), 1):
            number, patches = int(numbers[row]), np.flatnonzero(by_patch == row)
            body, studied = self._work.bodies.get(number), float(self._survey.studied[members].sum())
            surfels = chosen_from(self._window.surfels, members)
            if body and body in held:
                surfels = self._work.tiles.owned_by(number, Box.around(np.vstack([surfels["point"], body.shape.box])))
                body.segments = _segments_in(surfels)
                if abs(len(surfels) - body.shape.size) < _RESHAPED * body.shape.size and not self._pace.renewing:
                    continue
            shape = shape_of(surfels, float(np.median(ground[patches])))
            looks = Looks(self._embedding(rows, row), float(grouping.chances[patches[0]]), *given[row])
            if body is None:
                self._work.bodies.put(body := Body(number, shape, looks))
            elif body not in held:
                body.looks = looks
            elif body.portrait is None or (
                looks.embedding is not None and studied > _BETTER * (body.finished_with or 0)
            ):
                body.looks = body.looks._replace(embedding=looks.embedding)
            body.shape = (
                shape._replace(born=min(shape.born, body.shape.born))
                if body in held and not self._pace.renewing
                else shape
            )
            body.segments = _segments_in(surfels)
            if body not in held:
                body.finished_with = studied if self._pace.finishing else None
            changed.append(body)
        return changed

    def _embedding(self, rows: Evidence, row: int) -> Floats | None:
        if not (weight := rows.sums[row, STUDIED]):
            return None
        return self._context.models.embedder.embed_descriptors(rows.looks[[row]] / weight)[0]


def _segments_in(surfels: Surfels) -> list[int]:
    return list(np.unique(surfels["segment"][surfels["segment"] > 0]).tolist())
