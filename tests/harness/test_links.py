"""Every link in the manual resolves, and so does every page that the source names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert not [link for link in links if not resolves(link, page)]


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme]


def test_the_pages_that_the_source_names_exist():
    folders = ("adapters", "benchmarks", "datasets", "harness")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    text = "".join(path.read_text("utf-8") for path in sources)
    links = set(re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", text))
    assert links
    assert not [link for link in links if not resolves(link, ROOT / "README.md")]
