"""`scenekb check`: what a recording holds and what is wrong with it. It needs no service and no model."""

from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.read_options import with_read_options
from scenekb.cli.session import JsonOption, emit, printable, say
from scenekb.errors import InvalidInput
from scenekb.sources.options import ReadOptions

app = typer.Typer()


@app.command()
@with_read_options
def check(
    path: Annotated[Path, typer.Argument(help="A bag, a phone's recording or a folder of frames.")],
    options: ReadOptions,
    picture: Annotated[Path | None, typer.Option(help="Write a picture of the result to this PNG file.")] = None,
    decode_all: Annotated[bool, typer.Option("--all", help="Decode every frame, not a sample of 400.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Say what a recording holds and what is wrong with it, before any model loads."""
    import PIL.Image

    from scenekb.sources.picture import draw_picture
    from scenekb.sources.recording import open_recording
    from scenekb.sources.report import make_report

    recording = open_recording(path, options)
    report = make_report(recording, decode_all)
    if as_json:
        emit(report.as_json())
    else:
        for heading, text in report.rows():
            typer.echo(f"{heading:<14} {printable(text)}")
        if report.recording_yaml:
            typer.echo("\n# recording.yaml: how the folder was read and tested. Save it there to change anything.")
            typer.echo("\n".join(map(printable, report.recording_yaml.splitlines())))
    if picture:
        try:
            PIL.Image.fromarray(draw_picture(recording)).save(picture, "PNG")
        except OSError as error:
            raise InvalidInput(f"Cannot write {picture}: {error.strerror}.") from None
        say(f"Wrote {picture}.")
