"""Query a map in Cypher."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.errors import InvalidInput, TooLarge

app = typer.Typer()

_MAX_PADDING = 60
_MAX_PICTURE_BYTES = 3_000_000  # in Base64, it must fit a request
_BINDS = "Sets $NAME to a list of {id, score}: the objects that"


@app.command()
def cypher(
    query: Annotated[str, typer.Argument(help="Put it in single quotes, so that the shell leaves $map alone.")],
    map_name: MapOption,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Sets $NAME to VALUE, read as JSON or else as text."),
    ] = None,
    phrases: Annotated[
        list[str] | None, typer.Option("--find", metavar="NAME=TEXT", help=f"{_BINDS} match this description.")
    ] = None,
    objects: Annotated[
        list[str] | None, typer.Option("--like", metavar="NAME=ID", help=f"{_BINDS} look most like this one.")
    ] = None,
    pictures: Annotated[
        list[str] | None, typer.Option("--picture", metavar="NAME=FILE", help=f"{_BINDS} look most like this picture.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="The most objects in each such list. Default: 100.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a read-only Cypher query, with $map bound to the map.

    Example: scenekb cypher --map home 'MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label'
    """
    from scenekb.client import Similar

    named = [
        *((name, _value(value)) for name, value in _pairs("--param", parameters)),
        *((name, Similar(text=text, limit=limit)) for name, text in _pairs("--find", phrases)),
        *((name, Similar(object=key, limit=limit)) for name, key in _pairs("--like", objects)),
        *((name, Similar(picture=_picture(Path(path)), limit=limit)) for name, path in _pairs("--picture", pictures)),
    ]
    if len(values := dict(named)) < len(named):
        raise InvalidInput("Two parameters have the same name. Give each its own.")
    result = connect().map(map_name).cypher(query, **values)
    if as_json:
        emit(result)
    else:
        typer.echo(_table(result["columns"], result["rows"]))
    if result["truncated"]:
        say(f"Only the first {len(result['rows'])} rows are shown. Page with ORDER BY, SKIP and LIMIT.")


@app.command()
def schema(map_name: MapOption, as_json: JsonOption = False) -> None:
    """Show the kinds of node and edge that a map holds, with their numbers and properties."""
    found = connect().map(map_name).schema()
    if as_json:
        return emit(found)
    for node in filter(lambda node: node["count"], found["nodes"]):
        typer.echo(f"(:{node['label']})  {node['count']}")
        for name, kind in node["properties"].items():
            typer.echo(printable(f"    {name}: {kind}"))
    for edge in found["edges"]:
        properties = ", ".join(f"{name}: {kind}" for name, kind in edge["properties"].items())
        pattern = f"(:{edge['source']})-[:{edge['type']}{properties and f' {{{properties}}}'}]->(:{edge['target']})"
        typer.echo(f"{pattern}  {edge['count']}")
    return None


def _pairs(option: str, texts: list[str] | None) -> list[tuple[str, str]]:
    for text in texts or ():
        if "=" not in text[1:] or text.startswith("="):
            raise InvalidInput(f"{option} takes NAME=VALUE, not {text!r}.")
    return [text.partition("=")[::2] for text in texts or ()]


def _value(text: str) -> Any:
    try:
        parsed = json.loads(text)
        json.dumps(parsed, allow_nan=False)  # Python reads NaN and Infinity, which are not JSON
    except (ValueError, RecursionError):
        return text
    return parsed


def _picture(path: Path) -> bytes:
    with path.open("rb") as file:
        if len(content := file.read(_MAX_PICTURE_BYTES + 1)) > _MAX_PICTURE_BYTES:
            raise TooLarge(f"{path} is larger than 3 MB. Scale it down: the model sees only a few hundred pixels.")
    return content


def _table(columns: list[str], rows: list[list[Any]]) -> str:
    cells = [[_cell(value) for value in row] for row in (columns, *rows)]
    widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
