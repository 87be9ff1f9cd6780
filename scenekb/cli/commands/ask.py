import typer

from scenekb.cli.answers import TextArgument, answer_each
from scenekb.cli.session import JsonOption, MapOption, connect

app = typer.Typer()


@app.command()
def ask(text: TextArgument, map_name: MapOption, as_json: JsonOption = False) -> None:
    """Answer in plain words: scenekb ask "how many mugs are on the table?" --map home"""
    answer_each(text, connect().map(map_name).ask, as_json)
