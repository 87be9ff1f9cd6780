"""Asks a vision model what the embedder cannot tell of a thing: whether it is open, switched on or full."""

import json

from scenekb.errors import Missing, Unavailable
from scenekb.graphstore.reader import MapReader
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Llm
from scenekb.queries.answers import Answer
from scenekb.queries.nouns import words_of
from scenekb.queries.typed.ranking import SURE


def looked_at(vision: Llm, reader: MapReader, parsed: Answer) -> Answer | None:
    """None unless the state of one thing is all that the answer lacks, and its best view settles that."""
    query = parsed.query or {}
    state = query.get("find", {}).get("state")
    if query.get("answer") != "whether" or parsed.unused != [state] or len(parsed.matches) != 1:
        return None
    (match,) = parsed.matches
    question = prompts.STATE.format(label=json.dumps(match.label), state=json.dumps(state))
    try:
        said = "".join(words_of(vision.caption(reader.crop(match.id), question))[:1])
    except (Missing, Unavailable):
        return None
    if said not in ("yes", "no"):
        return None
    looks = "looks" if said == "yes" else "does not look"
    text = f"{said.capitalize()}. In its best view, the {match.label} ({match.id}) {looks} {state}."
    status = (
        "found" if reader.nodes("Object", [match.id]).get(match.id, {}).get("confidence", 0) >= SURE else "ambiguous"
    )
    return parsed.model_copy(update={"status": status, "yes": said == "yes", "text": text, "unused": []})
