"""A small flat for the query tests: a kitchen and, through the wall at x = 5, an office, with a bedroom above."""

import numpy as np

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.relations.relate import relate
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.scene import PART_LABEL, Room, Scene
from scenekb.queries.typed.table import ObjectTable
from scenekb.scene.graph import Edge
from scenekb.scene.object_columns import ObjectColumns
from scenekb.scene.objects import SceneObject


def box(x, y, z, width, depth, height):
    """Standing on z."""
    return (x - width / 2, y - depth / 2, z), (x + width / 2, y + depth / 2, z + height)


KITCHEN = {
    "t1": ("table", box(2, 2, 0, 1.6, 0.9, 0.75)),
    "m1": ("white mug", box(1.5, 2, 0.75, 0.1, 0.1, 0.1)),
    "m2": ("blue mug", box(2.5, 2, 0.75, 0.1, 0.1, 0.1)),
    "c1": ("chair", box(0.8, 2, 0, 0.5, 0.5, 0.9)),
    "c2": ("chair", box(3.2, 2, 0, 0.5, 0.5, 1.2)),
    "f1": ("refrigerator", box(4.6, 2, 0, 0.7, 0.7, 1.8)),
    "s1": ("sofa", box(2, 4.6, 0, 2, 0.8, 0.8)),
    "l1": ("lamp", box(0.5, 4.7, 0, 0.3, 0.3, 1.5)),
    "l2": ("lamp", box(3.5, 4.7, 0, 0.3, 0.3, 1.5)),
    "p1": ("picture", box(2, 4.98, 1.3, 0.8, 0.04, 0.6)),
    "b1": ("bowl", box(2, 2, 0.75, 0.25, 0.25, 0.1)),
    "a1": ("apple", box(2, 2, 0.76, 0.07, 0.07, 0.07)),
    "w1": ("trash can", box(0.2, 0.2, 0, 0.3, 0.3, 0.5)),
}
OFFICE = {
    "t2": ("table", box(8, 2, 0, 1.2, 0.7, 0.75)),
    "m3": ("mug", box(8, 2, 0.75, 0.1, 0.1, 0.1)),
    "t3": ("table", box(8, 4.5, 0, 0.6, 0.6, 0.75)),
    "c3": ("chair", box(5.35, 2, 0, 0.5, 0.5, 0.9)),
    "x1": ("washing machine", box(9.5, 0.4, 0, 0.6, 0.6, 0.85)),
    "x2": ("toilet paper", box(9.5, 0.4, 0.85, 0.1, 0.1, 0.1)),
}
BEDROOM = {"e1": ("bed", box(2, 2, 3, 2, 1.6, 0.6)), "l3": ("lamp", box(0.5, 2, 3, 0.3, 0.3, 1.4))}
THINGS = KITCHEN | OFFICE | BEDROOM
ROOMS = [Room("r1", "kitchen", 0, 25, ["r2"]), Room("r2", "office", 0, 24, ["r1"]), Room("r3", "bedroom", 1, 16)]
ROOM_OF = {key: room.id for room, things in zip(ROOMS, (KITCHEN, OFFICE, BEDROOM), strict=True) for key in things}


def namer_of(things=THINGS, rooms=ROOMS, seen=None, confidences=None, wholes=None):
    """With no embeddings, so names match by their words alone. `seen` makes the objects perceived ones.

    `wholes` has the object that each part lies in, or None.
    """
    ids = sorted(things)
    labels, boxes = [things[key][0] for key in ids], [Box(*things[key][1]) for key in ids]
    objects = [SceneObject(*each, Prism.of_box(each[2]), "imported") for each in zip(ids, labels, boxes, strict=True)]
    wholes = wholes or {}
    objects = [each for each in objects if each.id not in wholes]
    edges = [*relate(objects, objects), *(Edge(key, "PART_OF", whole) for key, whole in wholes.items() if whole)]
    labels = [PART_LABEL if key in wholes else label for key, label in zip(ids, labels, strict=True)]
    chances = np.array([(confidences or {}).get(key, 1) for key in ids], float)
    columns = ObjectColumns(ids, labels, np.reshape(boxes, (-1, 2, 3)), chances, np.full(len(ids), seen is None))

    def ends(edge_type, _sources):
        return [[edge[end] for edge in edges if edge.type == edge_type] for end in (0, 2)]

    scene = Scene(ObjectTable.of(columns, ROOM_OF, ends), {}, rooms, sorted({f"f{room.floor}" for room in rooms}))
    return Namer(scene, lambda _: {}, lambda phrase: (seen or {}).get(phrase, {}), lambda _: {})
