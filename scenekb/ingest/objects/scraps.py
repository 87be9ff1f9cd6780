"""Bodies that are artefacts of the sensor or of the cutting, and not worth a look."""

from collections import defaultdict

from scenekb.ingest.objects.bodies import Body, Contact
from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.support import area_m2, shared_area_m2


def without_scraps(bodies: list[Body]) -> list[Body]:
    things, namesakes = list(filter(_is_thing, bodies)), defaultdict(list)
    for body in things:
        if body.name:
            namesakes[body.name].append(body)
    return [body for body in things if not any(_is_splinter(body, other) for other in namesakes[body.name or ""])]


def _is_thing(body: Body) -> bool:
    """Whether there is enough of a body for it to be more than noise."""
    if body.kind is Kind.OUTLINED:
        return body.size >= (5 if body.name else 12)
    if body.kind is Kind.SOLID and is_seam(body):
        return False
    if body.kind is Kind.HANGING and (body.size < 80 or body.border > 0.5 * body.size):
        return False  # a shadow, or a smear of the colour of something in front
    if body.kind is Kind.LYING and any(_is_halo(body, other, contact) for other, contact in body.contacts.items()):
        return False
    return body.size >= (15 if body.votes.bits[2] else 30)


def is_seam(body: Body) -> bool:
    """The corner between two walls, a door jamb or a skirting board."""
    is_sliver = sorted(body.extent)[1] < 0.2 and max(body.extent) > 0.5
    return body.border > (0.25 if is_sliver else 0.6) * body.size


def _is_splinter(body: Body, other: Body) -> bool:
    """Masks disagree on a few surfels at a thing's edge, which then make a group of their own under its name."""
    inside = all(other.low[i] - 0.05 < body.low[i] and body.high[i] < other.high[i] + 0.05 for i in range(3))
    return inside and area_m2(body) < 0.4 * area_m2(other)


def _is_halo(flat: Body, other: Body, contact: Contact) -> bool:
    """A thing's shadow, or its colour spilled onto the table by a camera that is a little out of step."""
    stands_there = contact.links > 0 and other.kind is Kind.SOLID and other.low[2] > flat.low[2] - 0.05
    return (
        stands_there
        and other.size >= 30
        and other.extent[2] > 0.05
        and shared_area_m2(flat, other) > 0.35 * area_m2(flat)
    )
