"""The bibliography and the glossary, held to the pages that use them."""

import re
from functools import cache
from pathlib import Path

import jupytext

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ROOT / "notebooks"
BIBLIOGRAPHY, GLOSSARY = NOTEBOOKS / "bibliography.py", NOTEBOOKS / "glossary.py"
YEAR = r"(?:1[789]|20)\d\d"
# "Cuturi (2013)", "Hakimi's (1964, 1965)" or "(Rabin et al., 2011)". It gives the last surname.
CITATION = re.compile(
    rf"([A-ZÁ][\w-]+(?: et al\.)?)(?:'s)?(?: \(|, )({YEAR}(?:, {YEAR})*)(?=[);]|, [a-zA-Z])"
)


def words(path):
    """The file as one line, so that a citation may break across lines and comment marks."""
    return " ".join(re.sub(r"(?m)^\s*# ?", "", path.read_text("utf-8")).split())


def citations(text):
    return {(name, year) for name, years in CITATION.findall(text) for year in years.split(", ")}


def cited():
    patterns = [
        "notebooks/**/*.py",
        "problem_sets/*.py",
        "wtools/**/*.py",
        "docs/*.md",
        "data/**/*.md",
    ]
    pages = {path for pattern in patterns for path in ROOT.glob(pattern)} - {BIBLIOGRAPHY}
    return {work: path.name for path in pages for work in citations(words(path))}


def entries(path):
    return re.findall(r"^- \*\*(.+?)\*\*(.*?)(?=^- |^#|\Z)", prose(path), re.MULTILINE | re.DOTALL)


@cache
def prose(path):
    return "\n".join(c.source for c in jupytext.read(path).cells if c.cell_type == "markdown")


def test_every_citation_is_in_the_bibliography_and_every_entry_is_cited():
    keys = [key for key, _ in entries(BIBLIOGRAPHY)]
    listed, used = citations(" ".join(keys)), cited()
    assert len(keys) == len(set(keys)) > 100
    assert not {work: page for work, page in used.items() if work not in listed}
    assert not listed - used.keys()


def plain(text):
    return " ".join(re.sub(r"[*$\\`]|'s\b", "", text).replace("-", " ").lower().split())


def is_in_its_lesson(term, entry):
    lesson = plain(prose(NOTEBOOKS / (re.search(r"\]\((\w+)\.ipynb\)", entry)[1] + ".py")))
    others = re.match(r" \((.*?)\)\.", " ".join(["", *entry.split()]))
    names = re.split(r"[,;] ", term.rstrip(".")) + (others[1].split(", ") if others else [])
    return any(plain(name) in lesson for name in names)


def test_every_term_is_used_in_the_lesson_that_the_glossary_names():
    terms = entries(GLOSSARY)
    assert len(terms) > 100
    assert not [term for term, entry in terms if not is_in_its_lesson(term, entry)]
