import typer

from scenekb.cli.session import connect

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Serve the maps to an LLM agent, by the Model Context Protocol on standard input and output."""
    from scenekb.cli.mcp_server import build_server

    build_server(connect()).run()
