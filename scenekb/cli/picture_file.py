"""A picture that the user names on the command line."""

from pathlib import Path

from scenekb.errors import InvalidInput, TooLarge

_MOST_MB = 24


def picture_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((_MOST_MB << 20) + 1)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}. Name a JPEG or PNG file.") from None
    if len(data) > _MOST_MB << 20:
        raise TooLarge(f"{path} is over {_MOST_MB} MB. Scale the picture down.")
    return data
