"""What else the map knows of a thing that it does not have."""

from collections.abc import Callable, Sequence
from functools import cache

from scenekb.geometry.arrays import Floats
from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import MATCH
from scenekb.perception.label_lists import built_in_labels
from scenekb.perception.models import Models
from scenekb.queries.answers import BoxJson, Gone
from scenekb.queries.history.past import events_of
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import nouns
from scenekb.queries.typed.language import Thing
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome
from scenekb.scene.object_records import iso_time

_MOST = 3
_KEPT_COSINE = 0.65


def gone_things(reader: MapReader, namer: Namer, description: str) -> list[Gone]:
    """The latest to go first."""
    last_events = {event.object_id: event for event in events_of(reader)}
    gone = [event for key, event in last_events.items() if event.kind == "removed" and key not in namer.scene.rows]
    named = Labels({event.label for event in gone}).named_by(description, namer.cosines) if gone else {}
    latest = sorted((event for event in gone if event.label in named), key=lambda event: -event.time_ns)
    return [
        Gone(
            id=event.object_id,
            label=event.label,
            box=BoxJson(min=event.box.min, max=event.box.max),
            time=iso_time(event.time_ns),
        )
        for event in latest[:_MOST]
    ]


def keepers_of(namer: Namer, models: Models, description: str) -> dict[str, float]:
    """The objects that such a thing is usually kept in, by id."""
    keepers, vectors = _kept(models.words.embed_texts)
    cosines = vectors @ models.words.embed_texts([description])[0]
    rows: list[int] = []
    for keeper in dict.fromkeys(keepers[at] for at in (-cosines).argsort() if cosines[at] >= _KEPT_COSINE):
        named = namer.things(Thing(description=keeper))
        rows += named.rows[named.labelled][(-(named.weights * named.trust)[named.labelled]).argsort()[:_MOST]].tolist()
    return {namer.scene.ids[row]: MATCH * 0.9 for row in rows[:_MOST]}


def names_no_thing(namer: Namer, models: Models, thing: Thing, outcome: Outcome) -> bool:
    """The map lacks a joke as it lacks a piano, but only the piano was asked of the map."""
    if outcome.exists or not thing.description or thing.layer != "objects":
        return False
    things, abstractions = _exemplars(models.words.embed_texts)
    # In "the clock somehow", an unknown word has been taken for the noun. In "the toilet brush", it is the noun.
    before, _, last = thing.description.rpartition(" ")
    vectors = models.words.embed_texts([thing.description, *[last] * bool(before and namer.is_label(before))])
    return bool(((vectors @ abstractions.T).max(1) > (vectors @ things.T).max(1)).any())


def warm(models: Models) -> None:
    _exemplars(models.words.embed_texts)
    _kept(models.words.embed_texts)


@cache
def _exemplars(embed: Callable[[Sequence[str]], Floats]) -> tuple[Floats, Floats]:
    return embed(list(built_in_labels())), embed(nouns().abstract)


@cache
def _kept(embed: Callable[[Sequence[str]], Floats]) -> tuple[list[str], Floats]:
    keepers, things = zip(*((keeper, thing) for keeper, all_ in nouns().kept.items() for thing in all_), strict=True)
    return list(keepers), embed(things)
