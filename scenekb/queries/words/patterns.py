"""The regular expressions of the wording tables."""

import re
from collections.abc import Mapping


def with_parts(pattern: str, parts: Mapping[str, str]) -> str:
    """With each <name> replaced by that part."""
    return re.sub(r"(?<!\?P)<(\w+)>", lambda found: parts[found[1]], pattern)
