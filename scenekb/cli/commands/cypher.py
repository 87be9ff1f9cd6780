"""Query a map in Cypher."""

import json
from typing import Annotated, Any

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.errors import InvalidInput

app = typer.Typer()

_MAX_PADDING = 60


@app.command()
def cypher(
    query: Annotated[str, typer.Argument(help="Put it in single quotes, so that the shell leaves $map alone.")],
    map_name: MapOption,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Sets $NAME to VALUE, read as JSON or else as text."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a read-only Cypher query, with $map bound to the map.

    Example: scenekb cypher --map home 'MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label'
    """
    values = dict(map(_parameter, parameters or []))
    result = connect().map(map_name).cypher(query, **values)
    if as_json:
        emit(result)
    else:
        typer.echo(_table(result["columns"], result["rows"]))
    if result["truncated"]:
        say(f"Only the first {len(result['rows'])} rows are shown. Page with ORDER BY, SKIP and LIMIT.")


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise InvalidInput(f"--param takes NAME=VALUE, not {text!r}.")
    try:
        parsed = json.loads(value)
        json.dumps(parsed, allow_nan=False)  # Python reads NaN and Infinity, which are not JSON
    except (ValueError, RecursionError):
        return name, value
    return name, parsed


def _table(columns: list[str], rows: list[list[Any]]) -> str:
    cells = [[_cell(value) for value in row] for row in (columns, *rows)]
    widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
