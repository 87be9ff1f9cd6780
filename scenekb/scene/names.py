"""Names of maps and deployments. They travel as one segment of a URL path."""

from scenekb.errors import InvalidInput

MAX_NAME_LENGTH = 200


def checked_name(name: str) -> str:
    if not name.strip(". ") or len(name) > MAX_NAME_LENGTH or "/" in name or not name.isprintable():
        raise InvalidInput(
            f"{name[:60]!r} cannot be a name. Use 1 to {MAX_NAME_LENGTH} printable characters, "
            "with no '/' and not only dots or spaces."
        )
    return name
