"""Lists of labels: ours, and a user's additions."""

import csv
import unicodedata
from pathlib import Path

from scenekb.errors import InvalidInput

_BUILT_IN = Path(__file__).with_name("labels")
_MAX_FILE_BYTES = 1 << 20
_MAX_LABELS = 5000
_MAX_LABEL_CHARACTERS = 80
_HEADINGS = ("label", "labels", "name", "names", "class", "classes", "vocabulary")


def built_in_labels() -> list[str]:
    return read_labels(_BUILT_IN / "things.txt") + structure_labels()


def structure_labels() -> list[str]:
    return read_labels(_BUILT_IN / "structure.txt")


def part_labels() -> list[str]:
    return read_labels(_BUILT_IN / "parts.txt")


def alike_labels() -> list[list[str]]:
    """Sets of labels that people use for one and the same thing."""
    return [line.split(", ") for line in (_BUILT_IN / "alike.txt").read_text("utf-8").splitlines()]


def read_labels(path: Path) -> list[str]:
    """One label a line, or several with commas, semicolons or tabs between them. `#` starts a comment line."""
    lines = [line for line in _text(path).splitlines() if not line.lstrip().startswith("#")]
    rows = csv.reader((line.replace(";", ",").replace("\t", ",") for line in lines), skipinitialspace=True)
    try:
        labels = [" ".join(cell.split()) for row in rows for cell in row if cell.strip()]
    except csv.Error as error:
        raise InvalidInput(f"The vocabulary {path} is not a list of labels: {error}.") from None
    if labels and labels[0].casefold() in _HEADINGS:
        del labels[0]
    if not 0 < len(labels) <= _MAX_LABELS:
        raise InvalidInput(f"The vocabulary {path} has {len(labels)} labels; it takes 1 to {_MAX_LABELS}.")
    for label in labels:
        if not _is_label(label):
            raise InvalidInput(
                f"{label[:_MAX_LABEL_CHARACTERS]!r} in the vocabulary {path} is not a label. Write one name a line, "
                f"of at most {_MAX_LABEL_CHARACTERS} characters, with no other columns, and save it as UTF-8."
            )
    return labels


def extended(labels: list[str], additions: list[str]) -> list[str]:
    """Without repeats, which would split a label's confidence."""
    distinct: dict[str, str] = {}
    for label in labels + additions:
        distinct.setdefault(label.casefold(), label)
    return list(distinct.values())


def _is_label(text: str) -> bool:
    """Not a column of numbers, nor a piece of JSON or YAML."""
    is_markup = text.startswith(("[", "{", "- ")) or ":" in text
    return len(text) <= _MAX_LABEL_CHARACTERS and text.isprintable() and any(map(str.isalpha, text)) and not is_markup


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InvalidInput(f"The vocabulary {path} is over {_MAX_FILE_BYTES >> 20} MB. Shorten it.")
        return unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"The vocabulary {path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read the vocabulary {path}: {error.strerror}. Check SCENEKB_VOCABULARY.") from None
