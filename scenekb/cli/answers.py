"""Asks one text, or one for each line of standard input, and prints the answers."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scenekb.cli.session import emit, printable

_HOLDERS = ("part of", "part_of"), ("on", "on"), ("in", "inside"), ("in", "room")

TextArgument = Annotated[str, typer.Argument(help="With -, one text for each line of standard input.")]
FrameOption = Annotated[
    str | None, typer.Option("--deployment", help="Give goal poses in this deployment's own frame.")
]
RadiusOption = Annotated[float | None, typer.Option("--robot-radius", help="In metres, for goal poses.")]


def answer_each(text: str, answer: Callable[[str], dict[str, Any]], as_json: bool) -> None:
    texts = filter(None, (line.lstrip("\ufeff").strip() for line in sys.stdin)) if text == "-" else [text]
    for one in texts:
        (emit if as_json else print_answer)(answer(one))


def print_answer(answer: dict[str, Any]) -> None:
    typer.echo(printable(answer["text"]))
    for match in answer["matches"]:
        typer.echo(f"  {_line(match)}")
    for match in answer["near"]:
        typer.echo(f"  perhaps near {_line(match)}")


def center_of(box: dict[str, list[float]]) -> str:
    return "({:.2f}, {:.2f}, {:.2f})".format(
        *((low + high) / 2 for low, high in zip(box["min"], box["max"], strict=True))
    )


def _line(match: dict[str, Any]) -> str:
    holders = [(word, match[field]) for word, field in _HOLDERS if match.get(field)]
    also = f" ({match['second_label']})" if match.get("second_label") else ""
    where = "".join(f", {word} {holder['label']} {holder['id']}" for word, holder in holders)
    return printable(
        f"{match['id']}  {match['label']}{also}  score {match['score']:.2f}  at {center_of(match['box'])}{where}"
    )
