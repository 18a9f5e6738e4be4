"""The widgets reach the rest of the package through its public API and its front doors."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def imported_by(path):
    """The package's own modules that a file imports, lazily or not."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (x.name for x in node.names if x.name.startswith("iree_explorer."))
        elif isinstance(node, ast.ImportFrom) and str(node.module).startswith("iree_explorer."):
            for name in (f"{node.module}.{x.name}" for x in node.names):
                source = ROOT.joinpath("explorer", *name.split(".")[1:])
                yield name if source.with_suffix(".py").exists() or source.is_dir() else node.module


def test_the_widgets_import_from_at_most_twenty_inner_modules():
    modules = {x for path in (ROOT / "widgets").rglob("*.py") for x in imported_by(path)}
    inner = sorted(x for x in modules if not x.startswith("iree_explorer.widgets"))
    assert 0 < len(inner) <= 20, inner


def test_no_module_imports_from_the_front_door_of_its_own_package():
    for path in (ROOT / "explorer").glob("*/**/*.py"):
        package = ".".join(["iree_explorer", *path.relative_to(ROOT / "explorer").parts[:-1]])
        assert package not in set(imported_by(path)), path
