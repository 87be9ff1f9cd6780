"""Answers a question or a request in plain words, with no LLM."""

from functools import lru_cache, partial

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer
from scenekb.queries.labels import Labels
from scenekb.queries.typed import absence
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.run import answer_of
from scenekb.queries.uses import names_for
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
    """Loads the tables, the dictionary and the grammar, which would hold up the first question."""
    names_for(models.words, "sit")
    absence.warm(models)
    pieces_of(tokens_of(form_of("where is the kettle").thing, Labels([])))


def ask(reader: MapReader, models: Models, text: str) -> Answer:
    """An answer whose `query` is None means that the text was not understood."""
    remembering = reader.cached("ask", lambda: lru_cache(_REMEMBERED_ANSWERS)(partial(_answer, reader, models)))
    return remembering(text).model_copy(deep=True)


def _answer(reader: MapReader, models: Models, text: str) -> Answer:
    namer = namer_of(reader, models)
    interpreted = interpret(namer, text)
    if interpreted is None or absence.names_no_thing(namer, models, interpreted[0].query.find, interpreted[1]):
        return Answer(status="ambiguous", text=_NOT_UNDERSTOOD, revision=reader.revision, unused=[text])
    reading, outcome = interpreted
    return answer_of(reader, models, reading.query, outcome, reading.unused)
