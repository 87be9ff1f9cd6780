"""Who may make which request, and how large it may be. A route that no rule names needs the most."""

import re
from typing import NamedTuple

from scenekb.errors import Forbidden
from scenekb.graphstore.tokens import Grant, Role


class Rule(NamedTuple):
    role: Role | None  # None: no token is needed
    all_maps: bool = False
    max_body_mb: int = 4


_MAP = r"/maps/(?P<map>[^/]+)"
_RULES = {
    r"GET /(health|ready|viewer(/.*)?)?": Rule(None),
    r"POST /session": Rule(None),  # the route checks its code, and reads no body
    r"GET /(status|maps|openapi\.json)|(GET|DELETE) /session|POST /sign-in-codes": Rule("read"),
    r"GET /metrics": Rule("read", all_maps=True),
    rf"(GET|PUT) {_MAP}/backup": Rule("admin", max_body_mb=256_000),  # streamed to disk
    rf"(GET|POST) {_MAP}/(audit|rebuild|rederive|reembed)": Rule("admin"),
    rf"DELETE {_MAP}(/deployments/[^/]+)?": Rule("admin"),
    # Neo4j Community cannot confine Cypher to one map.
    rf"POST {_MAP}/cypher": Rule("read", all_maps=True),
    rf"POST {_MAP}/find-image": Rule("read", max_body_mb=24),
    rf"POST {_MAP}/lessons": Rule("write", max_body_mb=128),
    rf"POST {_MAP}/(find|ask|query|lookup|route|plans|plans/[^/]+/cancel)": Rule("read"),
    rf"GET {_MAP}(/.*)?": Rule("read"),
    rf"POST {_MAP}/(objects|occupancy|places)": Rule("write", max_body_mb=256),
    rf"PUT {_MAP}/deployments/[^/]+/(frames|poses)": Rule("write", max_body_mb=64),
    rf"\w+ {_MAP}/.*": Rule("write"),
}
_PATTERNS = [(re.compile(pattern, re.DOTALL), rule) for pattern, rule in _RULES.items()]


def rule_for(method: str, path: str) -> tuple[Rule, str | None]:
    """Also the map that the request is about."""
    for pattern, rule in _PATTERNS:
        if matched := pattern.fullmatch(f"{method} {path}"):
            return rule, matched.groupdict().get("map")
    return Rule("admin", all_maps=True), None


def require(grant: Grant, rule: Rule, map_name: str | None, side_of: str | None) -> None:
    if map_name is not None and not grant.covers(map_name, side_of):
        raise Forbidden(f"The token {grant.name!r} is not for map {map_name!r}. Ask an admin for one that is.")
    if rule.all_maps and grant.maps is not None:
        raise Forbidden(f"This needs a token for all maps, and {grant.name!r} is for some. Use find, ask or query.")
    if rule.role and not grant.has_role(rule.role):
        raise Forbidden(f"This needs a token with the {rule.role} role, and {grant.name!r} has {grant.role}.")
