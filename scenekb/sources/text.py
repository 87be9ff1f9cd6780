"""Tables of numbers, however an editor or a spreadsheet saved them."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats
from scenekb.sources.limits import check_bytes

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|inf|nan)", re.IGNORECASE | re.ASCII)
_FIELD = re.compile(r"[^\s,;\"\[\]]+")


def read_text(path: Path) -> str:
    try:
        check_bytes(path.stat().st_size, path)
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def fields(line: str) -> list[str]:
    # Spreadsheets that write a decimal comma put semicolons between the columns.
    decimal_comma = ";" in line.rstrip("; ") and "." not in line
    return _FIELD.findall(line.replace(",", ".") if decimal_comma else line)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def data_lines(path: Path) -> Iterator[str]:
    """Every line from the first that starts with a number, without comments and blank rows."""
    started = False
    for line in read_text(path).splitlines():
        row = fields(line)
        if row and not row[0].startswith(("#", "%", "//")):
            started = started or is_number(row[0])
            if started:
                yield line


def numbers(line: str) -> list[float]:
    """NaN for a field that is not a number, so that a damaged row keeps its place."""
    return [float(field) if is_number(field) else np.nan for field in fields(line.partition("#")[0])]


def read_numbers(path: Path) -> Floats:
    return np.array([number for line in data_lines(path) for number in numbers(line)])


def stamp_ns(text: str) -> int | None:
    """Seconds; or Unix time in ms, us or ns, as its size shows. A float would lose the last digits."""
    if not is_number(text) or not (value := Decimal(text)).is_finite() or abs(value) >= 2**62:
        return None
    return int(next(value * unit for unit in (10**9, 10**6, 10**3, 1) if abs(value * unit) < 2**62))
