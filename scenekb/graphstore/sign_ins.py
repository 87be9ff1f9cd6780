"""One-time codes, and the browsers' sessions that they open. Each stands for a token, and ends with it."""

import hashlib
import secrets
import time
from typing import Literal

from scenekb.graphstore.postgres import Postgres
from scenekb.graphstore.tokens import Grant

Kind = Literal["code", "session"]
LIFE_S: dict[Kind, int] = {"code": 10 * 60, "session": 7 * 24 * 3600}
SESSION_PREFIX = "session."

_OWN = "map_id = 0 AND kind = %s"  # maps count from 1, so these records are no map's, and in no backup
_OWNERS_BROWSER = Grant(name="(owner)", role="write", maps=None)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _key(secret: str) -> str:
    """A secret is `kind.expiry.random`. Its key sorts by that expiry, which the digest keeps from being altered."""
    expiry = "".join(filter(str.isdecimal, secret.partition(".")[2].partition(".")[0]))
    return f"{expiry}.{_digest(secret).hex()}"


def _key_at(unix_s: float) -> str:
    return f"{int(unix_s):012d}"


class SignIns:
    """In PostgreSQL, so that they hold in every API process and across restarts."""

    def __init__(self, postgres: Postgres, service_token: str) -> None:
        self._postgres, self._owner = postgres, _digest(service_token)

    def issue_code(self, token: str) -> str:
        return self._issue("code", _digest(token))

    def open_session(self, code: str) -> str | None:
        """None if the code is unknown, used or too old, or its token has ended."""
        statement = f"DELETE FROM records WHERE {_OWN} AND key = %s AND key > %s RETURNING body"
        found = self._postgres.rows(statement, "code", _key(code), _key_at(time.time()))
        return self._issue("session", found[0][0]) if found and self._grant_behind(found[0][0]) else None

    def grant_of(self, session: str) -> Grant | None:
        statement = f"SELECT body FROM records WHERE {_OWN} AND key = %s AND key > %s"
        found = self._postgres.rows(statement, "session", _key(session), _key_at(time.time()))
        return self._grant_behind(found[0][0]) if found else None

    def end_session(self, session: str) -> None:
        self._postgres.rows(f"DELETE FROM records WHERE {_OWN} AND key = %s", "session", _key(session))

    def _issue(self, kind: Kind, token_digest: bytes) -> str:
        self._postgres.rows(f"DELETE FROM records WHERE {_OWN} AND key < %s", kind, _key_at(time.time()))
        secret = f"{kind}.{_key_at(time.time() + LIFE_S[kind])}.{secrets.token_urlsafe(24)}"
        self._postgres.rows("INSERT INTO records VALUES (0, %s, %s, %s)", kind, _key(secret), token_digest)
        return secret

    def _grant_behind(self, token_digest: bytes) -> Grant | None:
        if token_digest == self._owner:
            return _OWNERS_BROWSER
        found = self._postgres.rows("SELECT name, role, maps FROM tokens WHERE digest = %s", token_digest)
        return next((Grant(name=name, role=role, maps=maps) for name, role, maps in found), None)
