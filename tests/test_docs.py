"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from fitcore.formula.functions import SPELLINGS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_they_say(page, tmp_path, monkeypatch, capsys):
    """A comment after a `print` that starts with "->" is the line that it must print."""
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)
        printed = capsys.readouterr().out.splitlines()
        for expected in re.findall(r"# -> (.*)", example):
            assert expected in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = text_of(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_function_is_documented():
    words = set(re.findall(r"\w+", text_of(ROOT / "docs" / "formulas.md")))
    assert set(SPELLINGS) - words == set()
