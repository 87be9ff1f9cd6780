"""What an English task sentence names."""

import re
from functools import lru_cache

_ARTICLES = "a|an|one|the|my|your|our|his|her|their|some|all|any|both|each|every|these|those"
_ENDS = (
    "above|and|at|away|back|behind|beside|by|down|for|from|i|in|inside|into|near|next|off|on|onto|or|out|over|please|"
    "so|that|then|to|under|up|when|where|which|you"
)
_THING = re.compile(rf"\b(?:(?:{_ARTICLES}) )+((?:(?!(?:{_ENDS})(?![\w-]))[\w'-]+ ?)+)", re.IGNORECASE)
_MAX_THINGS = 3


def phrases_of(task: str) -> list[str]:
    """The sentence, and the things that it names: an image matches "bedroom" better than "go to the bedroom"."""
    return list(dict.fromkeys([task, *(thing.strip() for thing in _THING.findall(task)[:_MAX_THINGS])]))


def subject_of(task: str) -> tuple[str, str]:
    """The first thing that it names, with and without its article: "take one book from the pile" is about a book."""
    first = _THING.search(task)
    return (first[0].strip(), first[1].strip()) if first else (task, task)


@lru_cache(maxsize=4096)
def stems(text: str) -> str:
    """Equal for "Box" and "boxes"."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return " ".join(re.sub(r"(?<=...)(e?s|e)$", "", re.sub("ss$", "sses", word)) for word in words) or text
