"""The manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]

_BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    is_run: bool
    language: str
    code: str

    def commands(self):
        """Each as its words. A line goes on after a backslash, and within quotes."""
        lines = re.findall(r"""(?:'[^']*'|"[^"]*"|\\\n|#.*|[^\n])+""", self.code)
        return [words for line in lines if (words := shlex.split(line.replace("\\\n", ""), comments=True))]


def blocks_of(page):
    return [Block(not excuse, language, code) for excuse, language, code in _BLOCK.findall(page.read_text())]


def prose_of(page):
    return _BLOCK.sub("", page.read_text())


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]
