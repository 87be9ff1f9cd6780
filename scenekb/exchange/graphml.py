"""A map's JSON as GraphML, for Gephi, yEd, Cytoscape and NetworkX.

It is written as text while the map arrives: building the graph in NetworkX first takes ten times as long.
"""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import IO, Any

from pydantic_core import to_json

_KINDS = {
    "objects": "Object",
    "parts": "Part",
    "places": "Place",
    "vicinities": "Vicinity",
    "zones": "Zone",
    "rooms": "Room",
    "floors": "Floor",
    "task_objects": "TaskObject",
    "regions": "Region",
}
_LINKS = ("contains", "connects", "overlaps")
_TYPES = {bool: "boolean", int: "long", float: "double"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_IN_TEXT = re.compile("[&<>\x00-\x1f\ufffe\uffff]")
_IN_ATTRIBUTE = re.compile('["&<>\x00-\x1f\ufffe\uffff]')
_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="graph.map" for="graph" attr.name="map" attr.type="string"/>
<key id="graph.revision" for="graph" attr.name="revision" attr.type="long"/>
<key id="edge.type" for="edge" attr.name="type" attr.type="string"/>
"""


def write_graphml(parts: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    """`parts` are pieces of an export. The keys come first in the file, and are known only at the end."""
    types: defaultdict[str, set[type]] = defaultdict(set)
    numbers, about = count(), ""
    with tempfile.TemporaryFile() as nodes, tempfile.TemporaryFile() as edges:
        for part in parts:
            if "map" in part:
                about = _data("graph.map", part["map"]) + _data("graph.revision", part["revision"])
            links = [(each["subject"], each["type"], each["object"]) for each in part.get("relations", ())]
            for name, kind in _KINDS.items():
                listed = part.get(name, ())
                nodes.write("".join(_node(node, kind, types) for node in listed).encode())
                links += [(n["id"], link.upper(), end) for n in listed for link in _LINKS for end in n.get(link, ())]
            edges.write("".join(map(_edge, links, numbers)).encode())
        keys = "".join(_key(name, kinds) for name, kinds in types.items())
        file.write(f'{_HEAD}{keys}<graph edgedefault="directed">{about}\n'.encode())
        for body in (nodes, edges):
            body.seek(0)
            shutil.copyfileobj(body, file)
    file.write(b"</graph>\n</graphml>\n")


def _node(node: dict[str, Any], kind: str, types: defaultdict[str, set[type]]) -> str:
    data = []
    for name, value in (node | dict(zip("xyz", map(float, node.get("position", ())), strict=False), kind=kind)).items():
        if value is not None and name != "id" and name not in _LINKS:
            types[name].add(type(value))
            data.append(_data(name, value))
    return f'<node id="{_IN_ATTRIBUTE.sub(_escaped, node["id"])}">{"".join(data)}</node>\n'


def _edge(link: tuple[str, str, str], number: int) -> str:
    source, target = _IN_ATTRIBUTE.sub(_escaped, link[0]), _IN_ATTRIBUTE.sub(_escaped, link[2])
    return f'<edge id="e{number}" source="{source}" target="{target}"><data key="edge.type">{link[1]}</data></edge>\n'


def _data(key: str, value: object) -> str:
    """GraphML has no lists, so they are JSON text."""
    if type(value) is float:  # most are, and need no escaping
        return f'<data key="{key}">{value}</data>'
    text = value if isinstance(value, str) else to_json(value).decode()
    return f'<data key="{key}">{_IN_TEXT.sub(_escaped, text)}</data>'


def _key(name: str, kinds: set[type]) -> str:
    names = {_TYPES.get(kind, "string") for kind in kinds}
    kind = "double" if names == {"long", "double"} else names.pop() if len(names) == 1 else "string"
    return f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>\n'


def _escaped(found: re.Match[str]) -> str:
    """XML has no way to write most control characters."""
    return _ENTITIES.get(found[0], f"\\u{ord(found[0]):04x}")
