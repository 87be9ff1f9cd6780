"""Which phrase of a sentence names the thing asked for."""

from itertools import pairwise

from scenekb.queries.nouns import nouns
from scenekb.queries.typed.naming import Namer
from scenekb.queries.words.mentions import Mention
from scenekb.queries.words.pieces import Phrase, Piece

_NO_PIECE = Piece("STOP", "", "")


def target_of(pieces: list[Piece], namer: Namer) -> Phrase | None:
    """The likeliest phrase that names something in the map, or else the likeliest."""
    if any(piece.type == "NEED" for piece in pieces):
        return None
    verb, exists = _verb(pieces, namer), namer.exists
    named = [phrase for phrase in _candidates(pieces) if Mention.of(phrase).noun and phrase is not verb]
    asked = [piece.phrases[0] for piece in pieces if piece.type == "PHRASE" and piece.phrases[0].pronoun == "anything"]
    if asked and not named:
        return asked[0]
    owned = [one.phrases[0] for one, after in pairwise(pieces) if one.type == "PHRASE" and after.type == "OF"]
    if named and named[0] in owned and Mention.of(named[0]).noun in nouns().parts:
        return named[0]  # "the handle of the door"
    if not any(exists(phrase.name) for phrase in named):
        named += _stand_ins(pieces)
    return next((phrase for phrase in named if exists(phrase.name)), named[0] if named else None)


def use_of(text: str, pieces: list[Piece], namer: Namer) -> str | None:
    """The use, where the whole sentence is one: "where does milk go?", or a verb on no mapped thing, "fry an egg"."""
    names = [phrase.name for piece in pieces for phrase in piece.phrases if phrase.name]
    if any(piece.meaning == "store" for piece in pieces):
        return " ".join(["store", *names])
    acts = _verb(pieces, namer) and not any(namer.is_label(phrase.name) for phrase in _candidates(pieces))
    return text if acts else None


def _verb(pieces: list[Piece], namer: Namer) -> Phrase | None:
    """Unknown words that open a sentence, straight before another phrase: "pack up" in "pack up the leftovers"."""
    said = [piece for piece in pieces if piece.type != "STOP" and piece.meaning != "pause"]
    if len(said) < 2 or said[0].type != "PHRASE" or said[1].type != "PHRASE":
        return None
    first, second = said[0].phrases[0], said[1].phrases[0]
    is_bare = first.name == first.text and bool(second.determiners or second.pronoun)
    return first if is_bare and not namer.is_label(first.name) else None


def _candidates(pieces: list[Piece]) -> list[Phrase]:
    """ "A bin is next to this door" is about the door, and "past the desk, find the bin" about the bin."""
    viewed = {phrase.name for piece in pieces if piece.type == "VIEW" for phrase in piece.phrases}
    pointed = [
        phrase
        for piece in pieces
        for phrase in piece.phrases
        if "this" in phrase.determiners and (piece.type == "PHRASE" or phrase.name not in viewed)
    ]
    ranked: list[tuple[bool, bool, Phrase]] = []
    asking = False
    for at, (before, piece) in enumerate(pairwise([_NO_PIECE, *pieces])):
        if piece.type == "PHRASE":
            phrase = piece.phrases[0]
            if not (asking and _is_turned_round(pieces[at:])) and before.type != "NOT":
                ranked.append((before.meaning != "wanted", before.type == "OF", phrase))
            asking = asking or phrase.pronoun == "anything" or bool(phrase.name)
    return pointed + [phrase for *_, phrase in sorted(ranked, key=lambda entry: entry[:2])]


def _is_turned_round(rest: list[Piece]) -> bool:
    """ "What is the mug by the door on?" ends in a relation that the mug has to the target."""
    clause = rest[: next(i for i, piece in enumerate(rest) if piece.type == "STOP")]
    return any(piece.type == "RELATION" and not piece.phrases for piece in clause[-1:])


def _stand_ins(pieces: list[Piece]) -> list[Phrase]:
    """ "Facing the windows, the one on the left": "one" is a thing named before it."""
    ones = [i for i, piece in enumerate(pieces) if piece.type == "PHRASE" and piece.phrases[0].pronoun == "one"]
    earlier = [phrase for piece in pieces[: ones[0] if ones else 0] for phrase in piece.phrases if phrase.name]
    several = [phrase for phrase in reversed(earlier) if not Mention.of(phrase).is_one]
    return several or [phrase for piece in pieces if piece.meaning == "facing" for phrase in piece.phrases if ones]
