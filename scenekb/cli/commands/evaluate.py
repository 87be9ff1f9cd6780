from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, say

app = typer.Typer()


@app.command()
def evaluate(
    file: Annotated[Path, typer.Argument(help="Ground truth in Clio's tasks_*.yaml form.")],
    map_name: MapOption,
    tasks: Annotated[str | None, typer.Option(help="Measure this task set, not one made of the file's tasks.")] = None,
    deployment: Annotated[str | None, typer.Option(help="Whose world the boxes are in; by default the first.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure open-set recall and precision on your own site: scenekb evaluate tasks_office.yaml --map office"""
    from scenekb.sources.task_files import read_truth

    truth = {task: [box.model_dump() for box in boxes] for task, boxes in read_truth(file).items()}
    result = connect().map(map_name).post("evaluate", {"truth": truth, "tasks": tasks, "deployment": deployment})
    if result["left_out"]:
        say(f"Left out {result['left_out']} imported task objects, which cannot be ranked against perceived ones.")
    if as_json:
        return emit(result)
    for rule in ("strict", "relaxed"):
        typer.echo(f"{rule:8}" + "  ".join(f"{name} {rate:.3f}" for name, rate in result[rule].items()))
    typer.echo(f"IoU {result['IoU']:.3f}  objects {result['objects']}  true objects {result['true_objects']}")
    return None
