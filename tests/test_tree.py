"""The shape of the package: no loose modules, no import cycles, and a light start."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(("iree_explorer", *parts)).removesuffix(".__init__"): path
    for path in (*ROOT.glob("explorer/**/*.py"), *ROOT.glob("widgets/**/*.py"))
    for parts in [
        path.relative_to(ROOT).with_suffix("").parts[path.is_relative_to(ROOT / "explorer") :]
    ]
}


def imports(path):
    """Lazy ones, and those inside functions, too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_module_lies_beside_the_packages():
    assert {path.name for path in ROOT.glob("explorer/*.py")} == {"__init__.py", "__main__.py"}


def test_no_file_is_in_an_import_cycle():
    graph = {name: set(imports(path)) & MODULES.keys() for name, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_a_wheel_gets_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    packages = {name for name, path in MODULES.items() if path.name == "__init__.py"}
    assert set(listed) == packages | {"iree_explorer.notebooks"}


def test_a_prediction_loads_only_the_standard_library():
    program = """
import sys
before = set(sys.modules)
import iree_explorer as ix
str(ix.predict("conv2d n=1 h=9 w=9 c=64 f=64 kh=3 kw=3", "mi355x", "BOO"))
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "iree_explorer"
    ]
