"""The manual's snippets run, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from fiddlehead.errors import MissingExtraError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if SNIPPET.search(text_of(page))], ids=lambda page: page.name)
def test_snippets_run(page, parts_folder, parts_model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(parts_folder, "parts")
    shutil.copytree("parts/test/images", "photos")
    shutil.copy(min(Path("photos").iterdir()), "photo.jpg")
    shutil.copy(parts_model_file, "parts.model")
    text, names = text_of(page), {"__name__": "__main__"}
    for snippet in SNIPPET.finditer(text):
        # Blank lines in front make a traceback give the page's own line numbers.
        source = "\n" * text.count("\n", 0, snippet.start(1)) + snippet[1]
        try:
            exec(compile(source, page, "exec"), names)
        except MissingExtraError as error:
            pytest.skip(str(error))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_the_settings_page_follows_the_declarations():
    written = runpy.run_path(str(ROOT / "docs" / "write_settings.py"))["page"]()
    assert text_of(ROOT / "docs" / "settings.md") == written, "run: python docs/write_settings.py"
