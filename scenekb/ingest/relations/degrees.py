"""How far each relation holds between two objects, from 0 to 1. It holds from `HOLDS` up.

Every condition is a margin: how far a measure is past its limit, in units of that measure's noise. "And" is the
least margin and "or" the greatest, so pairs for which a relation does not hold are still ranked sensibly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.relations.forms import Form
from scenekb.scene.graph import EdgeType

HOLDS = 0.5
MAX_GAP_ACROSS_M = 0.6
MAX_GAP_UP_M = 1.3
_THINNEST_M = 0.004  # keeps shares of a point's or a sheet's extent defined


@dataclass(frozen=True, eq=False)
class Pairs:
    """Subjects `a` against others `b`, in arrays that broadcast."""

    a: Floats  # (..., 2, 3) boxes
    b: Floats
    cover: Floats  # the share of a's footprint that lies in b's
    covered: Floats  # the share of b's footprint that lies in a's
    gap_m: Floats  # between the footprints
    a_form: Ints
    b_form: Ints

    @classmethod
    def of_boxes(cls, a: ArrayLike, b: ArrayLike, a_form: ArrayLike = 0, b_form: ArrayLike = 0) -> "Pairs":
        """Forms are `form_of(label)`; without them, only the boxes speak."""
        a, b = (np.asarray(boxes, float) + np.array([[-0.5], [0.5]]) * _THINNEST_M for boxes in (a, b))
        x, y = (np.minimum(a[..., 1, i], b[..., 1, i]) - np.maximum(a[..., 0, i], b[..., 0, i]) for i in (0, 1))
        shared_m2 = np.maximum(x, 0) * np.maximum(y, 0)
        gap_m = np.hypot(np.minimum(x, 0), np.minimum(y, 0))
        cover, covered = (shared_m2 / (_side_m(boxes, 0) * _side_m(boxes, 1)) for boxes in (a, b))
        return cls(a, b, cover, covered, gap_m, np.asarray(a_form), np.asarray(b_form))

    @cached_property
    def swapped(self) -> "Pairs":
        swapped = Pairs(self.b, self.a, self.covered, self.cover, self.gap_m, self.b_form, self.a_form)
        swapped.__dict__["swapped"] = self  # so that each margin is worked out once
        return swapped

    @cached_property
    def a_height_m(self) -> Floats:
        return _side_m(self.a, 2)

    @cached_property
    def b_height_m(self) -> Floats:
        return _side_m(self.b, 2)

    @cached_property
    def rise_m(self) -> Floats:
        """From b's top up to a's bottom; negative where a starts inside b's box."""
        return self.a[..., 0, 2] - self.b[..., 1, 2]

    @cached_property
    def lift_m(self) -> Floats:
        """From b's bottom up to a's bottom."""
        return self.rise_m + self.b_height_m

    @cached_property
    def overhang_m(self) -> Floats:
        """From b's top up to a's top."""
        return self.rise_m + self.a_height_m

    @cached_property
    def hanging_margin(self) -> Floats:
        return _hangs(self)

    @cached_property
    def contact_margin(self) -> Floats:
        return _touches_top(self)

    @cached_property
    def plain_margin(self) -> Floats:
        """a hangs from b or is plainly on top of it. Then b is not held by a, whatever their sizes suggest."""
        higher = _at_least(self.lift_m, np.maximum(0.02, self.b_height_m / 2), 0.005)
        return _any(self.hanging_margin, _all(self.contact_margin, higher, -self.swapped.hanging_margin))

    @cached_property
    def on_margin(self) -> Floats:
        # Two flat things are in contact whichever is on top, so size decides.
        flat = _all(self.contact_margin, _smaller(self), _at_least(self.lift_m, -0.02, 0.002))
        likely = _all(_any(flat, _stands_within(self)), -self.swapped.plain_margin)
        return _all(_any(self.plain_margin, likely), -self.inside_margin, _unless(self.a_form == Form.DRAWER))

    @cached_property
    def inside_margin(self) -> Floats:
        return _all(_lies_inside(self), -self.swapped.plain_margin)

    @cached_property
    def held_margin(self) -> Floats:
        return _any(self.on_margin, self.inside_margin)

    @cached_property
    def under_margin(self) -> Floats:
        return _all(_any(_clear_above(self.swapped), _tucked(self)), -self.held_margin, -self.swapped.held_margin)


def on(pairs: Pairs) -> Floats:
    return expit(pairs.on_margin)


def inside(pairs: Pairs) -> Floats:
    return expit(pairs.inside_margin)


def under(pairs: Pairs) -> Floats:
    return expit(pairs.under_margin)


def above(pairs: Pairs) -> Floats:
    return under(pairs.swapped)


def beside(p: Pairs) -> Floats:
    level_m = np.minimum(p.a[..., 1, 2], p.b[..., 1, 2]) - np.maximum(p.a[..., 0, 2], p.b[..., 0, 2])
    otherwise = _any(p.held_margin, p.swapped.held_margin, p.under_margin, p.swapped.under_margin)
    # A mug is level with the back of a chair, but it is the table that stands beside the chair.
    same_base = _at_most(np.abs(p.lift_m), 0.15 + 2 * np.minimum(p.a_height_m, p.b_height_m), 0.05)
    return expit(
        _all(
            _at_most(p.gap_m, np.minimum(reach_m(p.a), reach_m(p.b)), 0.1),
            _at_least(level_m, -0.03, 0.01),
            _at_most(np.maximum(p.cover, p.covered), 0.9, 0.05),
            same_base,
            -otherwise,
        )
    )


DEGREES: dict[EdgeType, Callable[[Pairs], Floats]] = {
    "ON": on,
    "IN": inside,
    "ABOVE": above,
    "UNDER": under,
    "BESIDE": beside,
}


def mounted(p: Pairs) -> Bools:
    """Flat against a wall, a door or a board, and clear of its foot. It holds only for what nothing else holds."""
    is_thin = np.minimum(_side_m(p.a, 0), _side_m(p.a, 1)) < 0.35
    is_narrower = np.maximum(_side_m(p.a, 0), _side_m(p.a, 1)) < np.maximum(_side_m(p.b, 0), _side_m(p.b, 1))
    return (p.b_form == Form.UPRIGHT) & (p.gap_m < 0.05) & (p.lift_m > 0.3) & (p.overhang_m < 0) & is_thin & is_narrower


def misfit_m(p: Pairs) -> Floats:
    """Among several likely holders, the direct one has the least: about how far a's base is from its surface."""
    to_top_m = np.maximum(p.rise_m, -0.4 * p.rise_m)  # rims and clutter raise a top; little lowers it
    to_base_m = np.where(_is(p.b_form, Form.CONTAINER, Form.DRAWER, Form.SURFACE), 0.3 * np.abs(p.lift_m), np.inf)
    # A seat or an inner shelf may be at any height, so it fits no better than a top that is 4 cm off.
    unseen_m = np.where(p.b_form == Form.SEAT, 0.05, 0.03)
    # Between equal fits the smaller holder wins: the plate, not the table beneath it.
    size = np.log(_side_m(p.b, 0) * _side_m(p.b, 1))
    contained = p.inside_margin > 1
    return (
        _all(to_top_m, to_base_m, unseen_m)
        + 0.004 * size
        + 0.02 * (1 - p.cover)
        + 0.03 * (p.cover < 0.6)  # it would about tip off
        + 0.03 * expit(-p.held_margin)
        - 0.01 * contained
    )


def reach_m(boxes: Floats) -> Floats:
    """The widest gap across which a relation holds: 30 cm is beside a mug, and 60 cm beside a sofa."""
    longest_m = _any(*(_side_m(boxes, axis) for axis in range(3)))
    return np.minimum(0.28 + 0.35 * longest_m, MAX_GAP_ACROSS_M)


def _touches_top(p: Pairs) -> Floats:
    return _all(
        # The base of a tall thing is often hidden, or trimmed away with the surface that it stands on.
        _at_most(p.rise_m, 0.08 + np.minimum(0.25 * p.a_height_m, 0.1), 0.025),
        _at_least(p.rise_m, -0.07, 0.02),
        _at_least(p.cover, 0.3, 0.12),
        _unless(_is(p.b_form, Form.UPRIGHT, Form.DRAWER)),
    )


def _stands_within(p: Pairs) -> Floats:
    """On a surface below the top of b's box: a seat, a shelf, or a table whose box takes in a hutch or clutter."""
    lowest_m = np.select(
        [p.b_form == Form.SURFACE, p.b_form == Form.SEAT, p.b_form == Form.TABLE],
        [-0.06, np.minimum(0.2, 0.25 * p.b_height_m), np.minimum(0.6, 0.6 * p.b_height_m)],
        0.7 * p.b_height_m,
    )
    # The back of a chair, which may be all that was seen of it, starts part of the way up a table's box.
    furniture = _is_furniture(p.a_form) & ((p.b_form != Form.SURFACE) | (p.b_height_m > 0.35))
    return _all(
        _at_least(p.lift_m, lowest_m, 0.02),
        _at_most(p.rise_m, 0, 0.01),
        _at_least(p.cover, 0.55, 0.12),
        _smaller(p),
        _unless(furniture | _is(p.b_form, Form.UPRIGHT, Form.DRAWER)),
        np.where(p.b_form == Form.UNKNOWN, 1.0, 2.5),
    )


def _hangs(p: Pairs) -> Floats:
    return _all(
        _at_most(p.gap_m, 0.03, 0.01),
        _at_most(p.overhang_m, 0.1, 0.03),
        _at_least(p.overhang_m + p.b_height_m, -0.05, 0.03),
        _at_most(p.lift_m, -0.03, 0.02),
        _at_most(np.minimum(_side_m(p.a, 0), _side_m(p.a, 1)), 0.33, 0.03),
        _unless((p.b_form != Form.HANGER) | (p.a_form == Form.HANGER) | _is_furniture(p.a_form)),
        2.0,
    )


def _lies_inside(p: Pairs) -> Floats:
    within = _all(
        _at_least(p.cover, 0.65, 0.08), _at_least(p.lift_m, -np.minimum(0.04, 0.7 * p.a_height_m), 0.004), _smaller(p)
    )
    sunk = _any(_at_least(-p.rise_m, np.maximum(0.3 * p.b_height_m, 0.02), 0.008), _at_most(p.overhang_m, -0.04, 0.01))
    in_container = _all(
        sunk, _at_most(p.overhang_m, 2 * p.b_height_m, 0.03), _unless(~_is(p.b_form, Form.CONTAINER, Form.DRAWER))
    )
    # A thing of unknown form may be a table: what shares the ground with a tall one is under it.
    off_the_ground = _any(_at_least(p.lift_m, 0.08, 0.02), _at_most(p.b_height_m, 0.4, 0.05))
    enclosed = _all(
        _at_most(p.overhang_m, -0.02, 0.02), _at_most(p.rise_m, -0.07, 0.02), _at_least(p.cover, 0.85, 0.05)
    )
    in_unknown = _all(enclosed, off_the_ground, _unless(p.b_form != Form.UNKNOWN), 1.0)
    fitted = _all(
        _at_most(p.overhang_m, 0.01, 0.01),
        _unless((p.a_form != Form.DRAWER) | _is(p.b_form, Form.UPRIGHT, Form.DRAWER)),
    )
    return _all(within, _any(in_container, in_unknown, fitted), _unless(_is_furniture(p.a_form)))


def _clear_above(p: Pairs) -> Floats:
    # A picture hangs above the sofa although the sofa stands a little off the wall.
    in_line = _any(
        _at_least(np.maximum(p.cover, p.covered), 0.2, 0.12),
        _all(_at_most(p.gap_m, 0.12, 0.1), _unless((p.a_form != Form.UPRIGHT) & (p.b_form != Form.UPRIGHT))),
    )
    apart = _all(_at_least(p.rise_m, -0.05, 0.03), _at_least(p.lift_m, 0.1, 0.03))
    return _all(in_line, apart, _at_most(p.rise_m, MAX_GAP_UP_M, 0.3))


def _tucked(p: Pairs) -> Floats:
    """In the open space beneath b's top, as a bin or a chair that is pushed in."""
    return _all(
        _at_least(p.cover, 0.45, 0.12),
        _at_most(p.rise_m, -0.15, 0.04),
        _at_least(p.overhang_m + p.b_height_m, 0, 0.03),
        _at_most(p.overhang_m, np.where((p.a_form == Form.SEAT) & (p.b_form == Form.TABLE), 0.5, 0.0), 0.04),
        _smaller(p),
        _unless(_is(p.b_form, Form.CONTAINER, Form.DRAWER, Form.UPRIGHT)),
    )


def _smaller(p: Pairs) -> Floats:
    """a's footprint is smaller than b's, so that no two things hold each other."""
    return _at_most(p.covered / np.maximum(p.cover, 1e-9), 0.9, 0.05)


def _is(form: Ints, *forms: Form) -> Bools:
    return (sum(1 << one for one in forms) >> form.astype(int)) & 1 == 1


def _is_furniture(form: Ints) -> Bools:
    return _is(form, Form.TABLE, Form.SEAT, Form.UPRIGHT)


def _side_m(boxes: Floats, axis: int) -> Floats:
    return boxes[..., 1, axis] - boxes[..., 0, axis]


def _at_least(value: Floats, limit: Floats | float, noise: float) -> Floats:
    return (value - limit) / noise


def _at_most(value: Floats, limit: Floats | float, noise: float) -> Floats:
    return (limit - value) / noise


def _unless(ruled_out: ArrayLike) -> Floats:
    return np.where(ruled_out, -4.0, np.inf)


def _all(*margins: Floats | float) -> Floats:
    return np.asarray(reduce(np.minimum, margins))


def _any(*margins: Floats | float) -> Floats:
    return np.asarray(reduce(np.maximum, margins))
