"""How bodies stand: on the floor, on one another, or apart."""

import math

from scenekb.ingest.objects.bodies import Body, Contact
from scenekb.ingest.objects.patches import Kind

_SMALL_M = 0.8


def color_gap(a: Body, b: Body) -> float:
    return math.dist(a.color, b.color)


def area_m2(body: Body) -> float:
    return body.extent[0] * body.extent[1] + 1e-6


def shared_area_m2(a: Body, b: Body) -> float:
    return math.prod(max(0, min(a.high[i], b.high[i]) - max(a.low[i], b.low[i])) for i in (0, 1))


def rests_on(thing: Body, holder: Body, contact: Contact) -> bool:
    """The thing begins at one of the holder's level surfaces, and goes up. A small one may also lean on the holder."""
    z = contact.z / contact.links if contact.links and max(thing.extent) > _SMALL_M else thing.low[2]
    return any(
        abs(z - top_z) < 0.05 and thing.low[2] > top_z - 0.05 and thing.high[2] > top_z + 0.025
        for top_z, _ in holder.tops
    )


def stacked(a: Body, b: Body, contact: Contact) -> bool:
    return rests_on(a, b, contact) or rests_on(b, a, contact)


def is_supported(body: Body) -> bool:
    on_floor = body.low[2] - body.floor_z < 0.05 and min(body.extent) > 0.06
    return on_floor or any(rests_on(body, other, contact) for other, contact in body.contacts.items())


def is_afloat(body: Body) -> bool:
    return body.low[2] - body.floor_z > 0.15 and body.border < 0.05 * body.size and not is_supported(body)


def stands_alone(body: Body) -> bool:
    return body.low[2] - body.floor_z < 0.15 and body.size > 300 and min(body.extent) > 0.2


def told_apart(a: Body, b: Body) -> bool:
    """Whether masks or detections show two things."""
    a_subject, b_subject = a.votes.bits[2], b.votes.bits[2]
    return Kind.OUTLINED in (a.kind, b.kind) or bool(a_subject & ~b_subject and b_subject & ~a_subject)
