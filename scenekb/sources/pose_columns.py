"""What the header of a table of poses says that its columns hold."""

import re
from typing import NamedTuple

from scenekb.sources.text import fields

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_POSITION = {"t", "p", "pos", "position", "trans", "translation", "loc", "location"}
_ROTATION = {"q", "r", "o", "quat", "quaternion", "ori", "orient", "orientation", "rot", "rotation"}
_TIME, _FRAME = {"t", "ts", "time", "stamp", "timestamp"}, {"frame", "index", "id", "node"}
_UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_BRACKETED_UNIT = re.compile(r" ?[\[(](\w*)[\])]")
_BARE_ORDERS = {"x,y,z,x,y,z,w": "x,y,z,qx,qy,qz,qw", "x,y,z,w,x,y,z": "x,y,z,qw,qx,qy,qz"}
_AXIS = re.compile(r"([a-z]*?)([xyzw])")


class Column(NamedTuple):
    position: int
    unit: float | None = None  # in metres or seconds, where the header gives one


def named_columns(line: str, width: int) -> dict[str, Column]:
    """`time`, `frame` and the names in POSE, for those that the line names. `width` is that of the rows below it."""
    names = _names(line)
    columns: dict[str, Column] = {}
    for position, name in enumerate(names):
        words = re.findall(r"[a-z]+|\d+", name)
        unit = _UNITS[words.pop()] if len(words) > 1 and words[-1] in _UNITS else None
        role = _role(words)
        # `rostopic echo -p` starts with the time of arrival, and has the sensor's own further on.
        if role and (role not in columns or words[-2:] == ["header", "stamp"]):
            columns[role] = Column(position, unit)
    # A sentence may lead up to the names.
    excess = len(names) - width if any(column.position >= width for column in columns.values()) else 0
    return {role: Column(position - excess, unit) for role, (position, unit) in columns.items() if position >= excess}


def _names(line: str) -> list[str]:
    line = _BRACKETED_UNIT.sub(r"_\1", line.lower().lstrip("#%/ ").rpartition(":")[2])
    cells = re.split(r"[,;\t]", line.replace('"', "").rstrip(",; \t"))
    names = [cell.strip() for cell in cells] if len(cells) >= len(POSE) else fields(line)
    joined = ",".join(names)
    for bare, named in _BARE_ORDERS.items():
        joined = re.sub(rf"\b{bare}\b", named, joined)
    return joined.split(",")


def _role(words: list[str]) -> str | None:
    if not words:
        return None
    if words[-1] in _TIME:
        return "time"
    if {*words} <= {*_FRAME, "number"}:
        return "frame"
    if not (found := _AXIS.fullmatch(words[-1])):
        return None
    about, axis = {*words[:-1], found[1]} - {""}, found[2]
    if about & _ROTATION and not about & {"p", "position"}:
        return f"q{axis}"
    if about & _POSITION or not about:
        return "qw" if axis == "w" else axis
    return None
