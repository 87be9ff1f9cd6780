"""Whatever the manual names exists, and it names every command, setting and benchmark."""

import re

import pytest
import typer

from scenekb.api import routes
from scenekb.cli.main import build_app
from scenekb.discovery import modules_of
from scenekb.settings import Settings
from tests.docs.pages import DOCS, PAGES, ROOT, blocks_of, prose_of, spans_of

SCENEKB = typer.main.get_command(build_app())
MANUAL = "\n".join(page.read_text() for page in PAGES)
BENCHMARKS = {
    path.relative_to(ROOT).with_suffix("").as_posix().replace("/", ".").removesuffix(".__main__"): source
    for path in (ROOT / "benchmarks").rglob("*.py")
    if "__main__" in (source := path.read_text()) or path.stem == "__main__"
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def resolves(folder, link):
    path, _, anchor = link.partition("#")
    if not anchor:
        return (folder / path).exists()
    headings = re.findall(r"^#+ (.+)", prose_of(folder / path), re.MULTILINE) if (folder / path).is_file() else []
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


def links_of(page):
    links = re.findall(r"\]\(([^)]+)\)", prose_of(page))
    return [page.name + link if link.startswith("#") else link for link in links]


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


def unknown_in(words):
    """Of what follows `scenekb`. A word in capitals stands for any."""
    command = SCENEKB
    while hasattr(command, "commands") and words and words[0][0].islower():
        if not (command := command.commands.get(words[0])):
            return words[:1]
        words = words[1:]
    return [option for option in options_in(words) if option not in options_of(command)]


def options_in(words):
    return [found[1] for word in words if (found := re.match(r"\[?(--?[a-z][a-z-]*)", word))]


@each_page
def test_links_lead_somewhere(page):
    assert [link for link in links_of(page) if not resolves(page.parent, link)] == []


def test_the_readme_links_to_every_page():
    assert {ROOT / link.partition("#")[0] for link in links_of(PAGES[0])} >= set(PAGES[1:])


def test_pointers_in_code_and_messages_lead_somewhere():
    folders = "scenekb", "ros", "docker", "benchmarks", "harness", "tests"
    files = [path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in (".py", ".yaml", ".xml")]
    pointers = {pointer for path in files for pointer in re.findall(r"docs/[\w/-]+\.md[#\w-]*", path.read_text())}
    assert pointers and [pointer for pointer in pointers if not resolves(ROOT, pointer)] == []


@each_page
def test_commands_options_and_files_exist(page):
    spans = spans_of(page)
    lines = [span.split() for span in spans]
    lines = [["scenekb", *words] if words[0] in SCENEKB.commands and options_in(words) else words for words in lines]
    lines += [words for block in blocks_of(page) if block.language == "sh" for words in block.commands()]
    unknown, any_option = [], options_of(SCENEKB)
    for words in lines:
        while "=" in words[0] and len(words) > 1:
            words = words[1:]
        if words[0] == "scenekb":
            unknown += unknown_in(words[1:])
        elif words[:2] == ["python", "-m"]:
            unknown += [option for option in options_in(words[2:]) if option not in BENCHMARKS[words[2]]]
        elif words[0].startswith("--") and page.name != "figures.md":
            unknown += [option for option in options_in(words) if option not in any_option]
    paths = [span for span in spans if re.fullmatch(r"(scenekb/\w+/|tests/|harness/|benchmarks/)[\w/.]*", span)]
    assert unknown + [path for path in paths if not (ROOT / path).exists()] == []


def test_routes_exist():
    served = [route for module in modules_of(routes) for route in module.router.routes]
    known = {(method, re.sub(r"{.*?}", "{}", route.path)) for route in served for method in route.methods}
    known.add(("GET", "/openapi.json"))
    named = re.findall(r"`(GET|PUT|POST|DELETE) (/[^`?]*[^`?/])[`?]", MANUAL)
    assert named and [route for route in named if (route[0], re.sub(r"{.*?}", "{}", route[1])) not in known] == []


def test_every_command_setting_and_benchmark_is_named():
    index = spans_of(DOCS / "reference/commands.md")
    assert {span.removeprefix("scenekb ").split()[0] for span in index} >= set(SCENEKB.commands)
    assert set(re.findall(r"SCENEKB_(\w+)", MANUAL)) == {*map(str.upper, Settings.model_fields), "MAP", "TEST_DATA"}
    assert set(re.findall(r"python -m ([\w.]+)", (DOCS / "figures.md").read_text())) == set(BENCHMARKS)
