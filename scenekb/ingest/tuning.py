"""The numbers that perception can be tuned by. Those that are fitted to data are in `objects/fitted.json`."""

from typing import NamedTuple

KEYFRAMES_PER_CHECKPOINT = 16


class Cut(NamedTuple):
    """A link's cost is about the angle between its surfels' normals, in radians, plus these."""

    outer_edge: float = 0.5  # a factor: things end at creases more often than at outer edges
    per_color: float = 0.02  # for each unit of Lab
    per_mask: float = 0.7  # if every view's masks part the two
    scale: float = 0.5  # Felzenszwalb's k
    longest_m: float = 0.6
    fewest_surfels: int = 7
    speck_surfels: int = 3  # so few that touch nothing are noise


class Poses(NamedTuple):
    """Fitting each scan to the map drifts by itself, so given poses are kept for as long as the map bears them out."""

    sound_m: float = 0.015  # sound poses are off the map by less than this
    close_m: float = 0.005  # the same, on long-known surfaces, once a run's poses have proved unsound
    long_known: int = 30  # keyframes
    restless_m: float = 0.012  # poses that are off by this much from one keyframe to the next wander, and do not drift
    leak: float = 0.3  # of the correction to wandering poses, at each keyframe: they are right on average
    most_leak_m: float = 0.02
    least_agreement: float = 0.6


class Adjustment(NamedTuple):
    """Standard deviations: how far each kind of evidence is expected to be off."""

    surface_m: float = 0.007  # two keyframes that overlap wholly, and are near what they see
    loose_step: float = 0.012  # in metres and radians: a given step, until its error has been measured
    least_step: float = 0.002
    doubt: float = 2.0  # times that measured error
    tilt_rad: float = 0.02  # gravity does not drift
    wander: float = 3.0  # a localiser, in times its measured error: its errors in a row are much alike
    restless: float = 0.1  # errors wander, and do not drift, if their steps have this share of their variance
    # Surfaces are paired within these distances, round by round.
    chain_reaches_m: tuple[float, ...] = (0.15, 0.08, 0.04, 0.02, 0.02, 0.02)
    loop_reaches_m: tuple[float, ...] = (0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.02)
    least_m: float = 0.03  # what moves the surfaces by less is not worth fusing again for
    least_share: float = 0.1  # of the map's keyframes, that a run must have added since it was last adjusted
    most_keyframes: int = 1000


class Views(NamedTuple):
    """A view's gain is the share of it that the models have yet to see well, weighed by its quality."""

    least_gain: float = 0.05
    least_gain_on_the_move: float = 0.3  # a better view may be just ahead
    newcomer_interest: float = 25.0  # as a factor, for what was not there when its spot was studied
    most_prompts: int = 48
    least_quality: float = 0.5  # of a mask that is kept
    sure_quality: float = 0.7  # of a mask that cuts surfaces, and spares what it covers a prompt


class Grouping(NamedTuple):
    """In logits of the chance that two regions are one thing, unless a chance is named."""

    first_merge: float = 3.5
    step: float = 0.5
    last_merge: float = -2.0
    fair_merge: float = -0.5
    against_the_odds: float = 0.5  # the share of what a merge falls short of that, which its node pays
    across_a_gap: float = 1.0  # a merge waits this much longer
    segment: float = 1.5  # what has merged by then is a segment
    structure: float = 2.5  # of being wall, floor or ceiling: a door that is lost costs more than a false panel
    supplied_mask: float = 12.0  # the recording's own masks outweigh all else
    least_chance: float = 0.03  # that a region is a whole thing, for it to be an object
    least_chance_unfinished: float = 0.2
    second_thoughts: float = 0.3  # added to that, for what was once judged to be nothing
    least_chance_supplied: float = 0.46  # where the recording has masks, which add to the chance of what they outline
    fewest_surfels: int = 10


class Identity(NamedTuple):
    """A finished body is held as it is until the evidence on it has changed this much."""

    more_evidence: float = 2.0  # as a factor
    lost_share: float = 0.3  # of its surfels
    left_behind: int = 8  # checkpoints out of sight, after which a spot is finished
    least_news: int = 40  # new surfels that are worth grouping again for
    patience: int = 20  # checkpoints that a change waits for its other half, unless the map settles first


class Names(NamedTuple):
    least_confidence: float = 0.3  # below this, a thing is just "object"
    no_object: float = 0.6  # the chance of a wall or a person, by its looks, above which it is not an object
    whole_despite_looks: float = 0.25  # the chance of being a whole thing that outweighs looking like a wall
    without_crop: float = 0.8  # a name this sure needs no closer look
    least_share: float = 0.3  # of a thing's views, for the label of its masks to count
    supplied_confidence: tuple[float, float] = 0.75, 0.95  # if its looks do not bear the label out, and if they do
    # For segments to give their object a second label:
    second_least_m2: float = 0.2  # the largest face of each one's box: smaller ones look like all sorts of things
    second_likeness: float = 0.8
    second_share: tuple[float, float] = 0.4, 0.9  # of the object's, together: more is the same thing by a rival name
    # For two touching namesakes to be one thing:
    scrap: float = 0.3  # a chance of being whole under this, beside one
    whole: float = 0.6  # over this, marks a piece
    shared_footprint: float = 0.6  # of the smaller's, for one to stand over or within the other
    unlike: float = 0.78  # a cosine: what looks so different under one name is another part
    usual_size: float = 1.4  # times which they may be together, side by side


POSES, ADJUSTMENT = Poses(), Adjustment()
CUT, VIEWS, GROUPING, IDENTITY, NAMES = Cut(), Views(), Grouping(), Identity(), Names()
