"""Tables of numbers, however an editor or a spreadsheet saved them."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats
from scenekb.sources.limits import check_bytes

_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?|inf|nan)", re.IGNORECASE | re.ASCII)
_SEPARATOR = re.compile(r"\s++(?:[,;]\s*)?|[,;]\s*")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_WRAPPERS = str.maketrans("\N{MINUS SIGN}", "-", '"[]')
_HEADER_LINES = 50


def read_text(path: Path) -> str:
    try:
        check_bytes(path.stat().st_size, path)
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def fields(line: str) -> list[str]:
    """An empty cell keeps its place, unless it ends the row."""
    line = line.translate(_WRAPPERS).strip().rstrip(",; \t")
    if ";" in line:  # as spreadsheets that write a decimal comma have it
        line = _DECIMAL_COMMA.sub(".", line)
    return _SEPARATOR.split(line) if line else []


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_comment(row: list[str]) -> bool:
    return row[0].startswith(("#", "%", "//"))


def is_data(row: list[str]) -> bool:
    """Not a comment, nor a title, header or blank row, in which numbers are few or none."""
    return bool(row) and not is_comment(row) and (is_number(row[0]) or sum(map(is_number, row)) > len(row) / 2 + 1)


def data_lines(path: Path) -> Iterator[str]:
    return (line for line in read_text(path).splitlines() if is_data(fields(line)))


def data_rows(path: Path) -> list[list[str]]:
    return [fields(line.partition(" #")[0]) for line in data_lines(path)]


def header_with(path: Path, name: str) -> list[str]:
    """The names of the columns, in lower case, if a line names this one."""
    lines = (fields(line.lower().lstrip("#% ")) for line in read_text(path).splitlines()[:_HEADER_LINES])
    return next((row for row in lines if name in row), [])


def numbers(row: Iterable[str]) -> list[float]:
    """NaN for a field that is not a number, so that a damaged row keeps its place."""
    return [float(field) if is_number(field) else np.nan for field in row]


def read_numbers(path: Path) -> Floats:
    return np.array([number for row in data_rows(path) for number in numbers(row)])


def stamp_ns(text: str) -> int | None:
    """Seconds; or Unix time in ms, us or ns, as its size shows. A float would lose the last digits."""
    if not is_number(text) or not (value := Decimal(text)).is_finite() or abs(value) >= 2**62:
        return None
    return int(next(value * unit for unit in (10**9, 10**6, 10**3, 1) if abs(value * unit) < 2**62))
