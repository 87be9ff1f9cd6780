"""Takes out of a sentence what its grammar would misread: a room as the subject, a state, and alternatives."""

from dataclasses import replace
from typing import Literal, NamedTuple

from scenekb.queries.nouns import is_plural, name_of, nouns
from scenekb.queries.typed.naming import Namer
from scenekb.queries.words.lexer import Token
from scenekb.queries.words.mentions import Mention
from scenekb.queries.words.pieces import Phrase, Piece

_BEFORE_A_SUBJECT = ("COUNT", "PAUSE", "DETERMINER", "TRAIT", "ORDINAL", "WHICH", "STOP")
_LINKS = ("RELATION", "WITH", "BETWEEN", "PLACE", "FLOOR")


class Space(NamedTuple):
    layer: Literal["rooms", "floors"]
    name: str | None
    is_one: bool


def is_room(name: str, namer: Namer) -> bool:
    words = name_of(name)
    return bool(words) and (
        words in nouns().rooms or words[-1:] in nouns().rooms or bool(namer.scene.room_labels.spelled(words))
    )


def space_asked_for(tokens: list[Token], namer: Namer) -> tuple[list[Token], Space | None]:
    """For "the largest bedroom with a desk": the tokens of "the largest thing with a desk", and the bedroom."""
    said = [token for token in tokens if token.text not in ("what", "what's")]
    start = next((at for at, token in enumerate(said) if token.type not in _BEFORE_A_SUBJECT), len(said))
    end = next((at for at in range(start, len(said)) if said[at].type not in ("WORD", "SPACE")), len(said))
    name = " ".join(token.text for token in said[start:end])
    is_one_clause = all(token.type in ("STOP", "PAUSE") for token in said[_first(said, "STOP", end) :])
    is_unnamed = end - start == 1 and said[start].type == "SPACE"
    is_named = is_room(name, namer) or (end > start + 1 and said[end - 1].meaning == "rooms")
    if not (is_one_clause and (is_unnamed or is_named)) or namer.scene.labels.spelled(name_of(name)):
        return tokens, None
    determiners = frozenset(token.meaning for token in said[:start] if token.type == "DETERMINER")
    layer: Literal["rooms", "floors"] = "floors" if said[start].meaning == "floors" else "rooms"
    space = Space(layer, None if is_unnamed else name, Mention(name, determiners=determiners).is_one)
    return [*said[:start], Token("ONE", "anything", "thing"), *said[end:]], space


def state_asked_about(tokens: list[Token]) -> tuple[list[Token], str | None]:
    """The last word of "is the door open?" or "is the printer ready?", but not that of "is the mug on the tray?"."""
    if len(tokens) < 3:
        return tokens, None
    *rest, last, stop = tokens
    if last.type != "WORD" or not any(token.type in ("WORD", "ONE") for token in rest):
        return tokens, None
    is_linked = any(token.type in _LINKS for token in rest)
    if is_linked and not (last.text in nouns().looks and rest[-1].type not in ("DETERMINER", *_LINKS[:3])):
        return tokens, None
    return [*rest, stop], last.text


def without_gradings(tokens: list[Token]) -> list[Token]:
    """The only sofa is "the big sofa", but that does not make it big. So for a yes or a no, "big" is a mere word."""
    graded = ("largest", "smallest", "tallest", "shortest", "longest", "squarest")
    return [
        Token("WORD", "", token.text) if token.meaning in graded and not token.text.endswith(("est", "er")) else token
        for token in tokens
    ]


def with_alternatives(pieces: list[Piece], namer: Namer) -> list[Piece]:
    """ "A stapler or a hole punch" becomes one phrase, and so does "mugs and plates"."""
    merged: list[Piece] = []
    for piece in pieces:
        first, joint = merged[-2:] if len(merged) > 1 and piece.type == "PHRASE" else (piece, piece)
        if joint.type == "AND" and first.phrases and _are_alternatives(first, joint, piece.phrases[0], namer):
            phrases = (*first.phrases[:-1], _either(first.phrases[-1], piece.phrases[0], namer))
            merged[-2:] = [replace(first, phrases=phrases)]
        else:
            merged.append(piece)
    return merged


def _are_alternatives(first: Piece, joint: Piece, second: Phrase, namer: Namer) -> bool:
    names = first.phrases[-1].name, second.name
    if not all(names) or second.traits or any(is_room(name, namer) for name in names):
        return False
    return joint.meaning == "or" or (first.type == "PHRASE" and all(map(is_plural, names)))


def _either(first: Phrase, second: Phrase, namer: Namer) -> Phrase:
    noun = second.name.split()[-1]
    names = [name if Mention(name).noun else f"{name} {noun}" for name in (first.name, *first.alternatives)]
    name, *others = sorted([*names, second.name], key=lambda each: not namer.exists(each))
    return replace(first, name=name, alternatives=tuple(others), determiners=first.determiners | {"a"})


def _first(tokens: list[Token], kind: str, start: int) -> int:
    return next((at for at in range(start, len(tokens)) if tokens[at].type == kind), len(tokens))
