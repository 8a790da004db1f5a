import re

import pytest

from leverframe.config.document import Document
from leverframe.config.settings import Settings
from leverframe_console.cli.parser import build
from tests.reference import DOCS, regenerated

PAGES = sorted([*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_matches_the_code_and_its_links_lead_somewhere(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)
    targets = {(page.parent / file if file else page, anchor) for file, anchor in links}

    assert text == regenerated(text), "run python -m tests.reference"
    assert {file for file, _ in targets if not file.exists()} == set()
    assert {(file, name) for file, name in targets if name and name not in anchors(file)} == set()


def test_the_documented_settings_are_the_defaults():
    example = re.search(r"```toml\n(.*?)```", (DOCS / "settings.md").read_text(), re.DOTALL)[1]

    assert Document(DOCS, example).parse(Settings) == Settings()


@pytest.mark.parametrize("name", ["console.md", "journal.md"])
def test_an_example_of_settings_can_be_pasted(name):
    (example,) = re.findall(r"```toml\n(.*?)```", (DOCS / name).read_text(), re.DOTALL)

    assert Document(DOCS, example).parse(Settings) != Settings()


def words_of(parser):
    for action in parser._actions:
        if isinstance(action.choices, dict):
            yield from ({name} for name in action.choices)
            for command in action.choices.values():
                yield from words_of(command)
        elif action.option_strings:
            yield set(action.option_strings)


def test_every_command_and_option_is_in_the_manual():
    code = " ".join(re.findall(r"`[^`\n]+`", " ".join(page.read_text() for page in PAGES)))
    named = set(re.findall(r"[\w-]+", code))

    assert [spellings for spellings in words_of(build()) if not spellings & named] == []
