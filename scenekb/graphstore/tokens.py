"""Tokens for robots and people. Only their hashes are stored."""

import hashlib
import secrets
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from scenekb.errors import Conflict, Missing
from scenekb.graphstore.postgres import Connection, Postgres, rows
from scenekb.scene.fields import Id

Role = Literal["read", "write", "admin"]


class Grant(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Id
    role: Role = "read"
    maps: list[Id] | None = Field(min_length=1, max_length=1000, description="Null for all maps")

    def has_role(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)

    def covers(self, map_name: str, side_of: str | None) -> bool:
        """A map's side maps go with it."""
        return self.maps is None or map_name in self.maps or side_of in self.maps


def end_tokens(connection: Connection, map_name: str) -> None:
    """A later map of this name is another map. A token that is for other maps too goes on for those."""
    rows(connection, "UPDATE tokens SET maps = array_remove(maps, %s) WHERE %s = ANY(maps)", map_name, map_name)
    rows(connection, "DELETE FROM tokens WHERE maps = '{}'")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


class Tokens:
    def __init__(self, postgres: Postgres) -> None:
        self._postgres = postgres

    def issue(self, grant: Grant) -> str:
        token = f"skb_{secrets.token_urlsafe(32)}"
        statement = "INSERT INTO tokens VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING name"
        if not self._postgres.rows(statement, grant.name, _digest(token), grant.role, grant.maps):
            raise Conflict(f"A token named {grant.name!r} exists. Revoke it first, or use another name.")
        return token

    def revoke(self, name: str) -> None:
        if not self._postgres.rows("DELETE FROM tokens WHERE name = %s RETURNING name", name):
            raise Missing(f"There is no token named {name!r}. `scenekb tokens list` shows them.")

    def grants(self) -> list[Grant]:
        return self._grants("ORDER BY name")

    def grant_of(self, token: str) -> Grant | None:
        return next(iter(self._grants("WHERE digest = %s", _digest(token))), None)

    def _grants(self, clause: str, *parameters: bytes) -> list[Grant]:
        found = self._postgres.rows(f"SELECT name, role, maps FROM tokens {clause}", *parameters)
        return [Grant(name=name, role=role, maps=maps) for name, role, maps in found]
