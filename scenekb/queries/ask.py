"""Answers a question or a request in plain words, with no LLM."""

from functools import lru_cache, partial

import numpy as np

from scenekb.clustering.overlaps import overlapping_pairs
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer
from scenekb.queries.find import is_open_question
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import name_of, nouns, singular, thing_nouns
from scenekb.queries.typed import absence
from scenekb.queries.typed.evaluation import Evaluation
from scenekb.queries.typed.language import Query, Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.looks import are_large, stands_in, visible_phrase
from scenekb.queries.typed.naming import ANYTHING, Namer
from scenekb.queries.typed.run import answer_of
from scenekb.queries.uses import names_for
from scenekb.queries.words import intents
from scenekb.queries.words.forms import form_of
from scenekb.queries.words.interpretation import interpret
from scenekb.queries.words.lexer import tokens_of
from scenekb.queries.words.pieces import pieces_of

_REMEMBERED_ANSWERS = 1024
_NOT_UNDERSTOOD = (
    "Could not tell what to look for, so nothing was searched. Name a thing, with at most a few conditions "
    "(“the mug on the table”), or say what it is for (“something to sit on”)."
)


def warm(models: Models) -> None:
    """Loads the tables, the dictionary, the grammar and compiled code, which would hold up the first question."""
    names_for(models.words, "sit")
    absence.warm(models)
    overlapping_pairs(np.zeros((1, 2, 3)))
    intents.warm(models.words.embed_texts)
    pieces_of(tokens_of(form_of("where is the kettle").thing, Labels([])))


def ask(reader: MapReader, models: Models, text: str) -> Answer:
    """An answer whose `query` is None means that the text was not understood."""
    remembering = reader.cached("ask", lambda: lru_cache(_REMEMBERED_ANSWERS)(partial(_answer, reader, models)))
    return remembering(text).model_copy(deep=True)


def phrases_to_look_for(reader: MapReader, models: Models, answer: Answer) -> list[str]:
    """What a closer look might settle: the things of an unsure answer's query that the map is not sure of."""
    if answer.status == "found" or answer.query is None or not reader.record_keys("study"):
        return []
    namer, query = namer_of(reader, models), Query.model_validate(answer.query)
    wanted = [] if query.answer == "source" else [query.find, query.to]  # a picture of a mug is much like "coffee"
    phrases = {
        visible_phrase(name): thing not in wanted
        for thing in query.things
        for name in (thing.description, *thing.alternatives)
        if name and thing.layer == "objects" and (thing in wanted or thing != query.find)
    }
    return [
        phrase
        for phrase, as_landmark in phrases.items()
        if can_be_looked_for(namer, phrase) and not _is_settled(namer, phrase, as_landmark)
        if is_open_question(reader, models, phrase)
    ]


def can_be_looked_for(namer: Namer, phrase: str) -> bool:
    """Not "the red thing" or a wall; nor "mug hot", where an unknown word was taken for the noun."""
    before, _, last = phrase.rpartition(" ")
    if last == ANYTHING or name_of(last) in nouns().structure:
        return False
    return not (before and namer.is_label(before)) or singular(last) in thing_nouns() | nouns().parts


def _is_settled(namer: Namer, phrase: str, as_landmark: bool) -> bool:
    evaluation, thing = Evaluation(namer, None), Thing(description=phrase)
    ranking = evaluation.rank(thing, as_landmark)
    if ranking.sure.any() and are_large(namer.scene, ranking.rows[ranking.sure]):
        return not stands_in(namer.things(thing), phrase)
    return bool((ranking.sure & ranking.holds).any()) and not evaluation.unchecked


def _answer(reader: MapReader, models: Models, text: str) -> Answer:
    namer = namer_of(reader, models)
    interpreted = interpret(namer, text)
    if interpreted is None or absence.names_no_thing(namer, models, interpreted[0].query.find, interpreted[1]):
        return Answer(status="ambiguous", text=_NOT_UNDERSTOOD, revision=reader.revision, unused=[text])
    reading, outcome = interpreted
    return answer_of(reader, models, reading.query, outcome, reading.unused)
