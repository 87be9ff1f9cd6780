import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scenekb.queries.typed.table import ObjectTable
from scenekb.scene.object_columns import ObjectColumns

IDS = st.sampled_from("abcdefg")
# By id: a label, a room, a number for its box, and what it is on.
WORLDS = st.dictionaries(IDS, st.tuples(st.sampled_from("xyz"), st.sampled_from("rs"), st.integers(0, 1), IDS))


def edges_of(world):
    return {(key, each[3]) for key, each in world.items() if each[3] in world}


def read(world, wanted):
    ids = sorted(world.keys() & wanted)
    numbers = np.array([world[key][2] for key in ids], float)
    columns = ObjectColumns(ids, [world[k][0] for k in ids], numbers.repeat(6).reshape(-1, 2, 3), numbers, numbers > 0)

    def ends(_, sources):
        return [
            [edge[end] for edge in sorted(edges_of(world)) if sources is None or edge[0] in sources] for end in (0, 1)
        ]

    return columns, {key: world[key][1] for key in ids}, ends


def contents(table):
    coded = [[column.names[code] for code in column.codes] for column in (table.labels, table.rooms)]
    arrays = table.boxes, table.confidences, table.imported, *table.edges("ON"), table.rows.of("abcdefg")
    return table.ids, dict(table.rows), coded, [array.tolist() for array in arrays]


@given(WORLDS, st.lists(st.tuples(WORLDS, st.sets(IDS, max_size=2)), min_size=1, max_size=4))
def test_a_patched_table_is_the_one_that_would_be_read_and_leaves_the_old_one_as_it_was(world, changes):
    table = ObjectTable.of(*read(world, world))
    for others, changed in changes:
        new = {key: each for key, each in world.items() if key not in changed}
        new |= {key: each for key, each in others.items() if key in changed}
        touched, before = changed.union(*edges_of(world) ^ edges_of(new)), contents(table)
        patched = table.patched(touched, *read(new, touched))
        assert contents(patched) == contents(ObjectTable.of(*read(new, new)))
        assert contents(table) == before
        world, table = new, patched
