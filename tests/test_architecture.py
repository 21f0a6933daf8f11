"""Imports point one way, in the order that docs/architecture.md gives."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python" / "fiddlehead"
TABLE = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## Python")[2]
ROWS = {
    name: row
    for row, cell in enumerate(re.findall(r"^\| (`.*?) \|", TABLE, re.MULTILINE))
    for name in re.findall(r"\w+", cell)
}
FILES = {path: path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """The package's top-level modules that a file imports, in functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if match := re.match(r"fiddlehead\.([a-z]\w*)", start + alias.name):
                    yield match[1]


def test_the_page_lists_every_module():
    assert set(ROWS) == set(FILES.values()) - {"__init__", "__main__"}


def test_a_module_imports_only_those_above_it():
    pairs = {(own, other) for path, own in FILES.items() if own in ROWS for other in imported_by(path)}
    assert ("model", "datasets") in pairs
    assert {(own, other) for own, other in pairs if own != other and ROWS[other] >= ROWS[own]} == set()
