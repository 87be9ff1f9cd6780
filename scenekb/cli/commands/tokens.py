from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, connect, emit, printable, say
from scenekb.errors import InvalidInput

app = typer.Typer()
tokens = typer.Typer(help="Give each robot its own token.", no_args_is_help=True)
app.add_typer(tokens, name="tokens")


@tokens.command()
def create(
    name: str,
    maps: Annotated[
        list[str] | None, typer.Option("--map", "-m", help="A map that it is for; may be repeated.")
    ] = None,
    all_maps: Annotated[bool, typer.Option("--all-maps", help="For every map. Raw Cypher needs this.")] = False,
    role: Annotated[str, typer.Option(help="read, write or admin.")] = "read",
) -> None:
    """Print a new token, once: scenekb tokens create robot7 --map lab --role write"""
    if bool(maps) == all_maps:
        raise InvalidInput("Say what the token is for, with either --map or --all-maps.")
    grant = {"name": name, "role": role.lower(), "maps": maps or None}
    typer.echo(connect().request("POST", "/tokens", json=grant)["token"])


@tokens.command("list")
def list_tokens(as_json: JsonOption = False) -> None:
    """List the tokens' names and rights."""
    grants = connect().request("GET", "/tokens")
    if as_json:
        return emit(grants)
    for grant in grants:
        typer.echo(printable(f"{grant['name']}  {grant['role']}  {', '.join(grant['maps'] or ['(all maps)'])}"))
    return None


@tokens.command()
def revoke(name: str) -> None:
    """End a token at once."""
    from scenekb.client.http import segment

    connect().request("DELETE", f"/tokens/{segment(name)}")
    say(f"Revoked {name!r}.")
