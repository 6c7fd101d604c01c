"""The library's imports run one way, and its models don't need the reader."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import evidencelab
from tests.helpers.extras import import_or_skip
from tools import paths

LIBRARY = Path(evidencelab.__file__).parent
LAYERS = [
    {"_display", "_export", "_formatting", "_numerics", "_provenance", "_typing", "_validation"},
    {"needs", "verdicts"},
    {"grid", "quadrature", "interpolation"},
    {"tables"},
    {"bioassay", "trial", "trial_pyro", "counts", "means"},
    {"plots", "sliders"},
    {"checks"},
]
LAYER_OF = {name: depth for depth, names in enumerate(LAYERS) for name in names}
FILES = [path.relative_to(LIBRARY) for path in LIBRARY.rglob("*.py")]


def list_imports(path, package):
    """Yield the absolute dotted name of all that a file imports, at any depth of nesting."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def list_library_imports(file):
    """Return the library's top-level names that one of its files imports."""
    names = list_imports(LIBRARY / file, ".".join(["evidencelab", *file.parent.parts]))
    return {name.split(".")[1] for name in names if name.startswith("evidencelab.")}


def test_absolute_and_relative_imports_are_both_seen(tmp_path):
    (tmp_path / "a.py").write_text("import a.b\nfrom c import d\ndef f():\n    from .. import e")
    assert set(list_imports(tmp_path / "a.py", "top.inner")) == {"a.b", "c.d", "top.e"}


def test_imports_run_down_the_layers():
    for file in FILES:
        layer = LAYER_OF.get(file.parts[0].removesuffix(".py"), 0)
        assert all(LAYER_OF[name] <= layer for name in list_library_imports(file)), file


@pytest.mark.parametrize("root", [LIBRARY, paths.ROOT / "tools"], ids=lambda root: root.name)
def test_no_modules_import_each_other(root):
    files = (path for path in root.rglob("*.py") if path.name != "__init__.py")
    modules = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in files
    }
    graph = {}
    for module, path in modules.items():
        names = set(list_imports(path, module.rpartition(".")[0]))
        graph[module] = modules.keys() & (names | {name.rpartition(".")[0] for name in names})
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the cycle


@pytest.mark.parametrize("package", ["site", "grading"])
def test_the_site_and_the_grader_import_neither_the_lab_nor_the_installer(package):
    names = [
        name
        for path in (paths.ROOT / "tools" / package).rglob("*.py")
        for name in list_imports(path, ".".join(path.parent.relative_to(paths.ROOT).parts))
    ]
    assert names and not [n for n in names if n.startswith(("tools.lab", "tools.environment"))]


def test_each_subject_has_one_file_that_uses_the_reader():
    users = {file.as_posix() for file in FILES if "tables" in list_library_imports(file)}
    outside = {name for name in users if not name.startswith(("checks/", "tables/"))}
    assert outside == {"bioassay/io.py", "counts/io.py"}


@pytest.mark.parametrize("chapter", [1, 2, 5])
def test_the_chapters_on_the_two_sources_do_not_load_the_reader(chapter):
    text = paths.list_notebooks("chapters")[chapter - 1].read_text()
    imports = "; ".join(re.findall(r"from evidencelab\S* import [\w, ]+", text))
    if "trial_pyro" in imports:
        import_or_skip("pyro")
    code = f"import sys; {imports}; sys.exit('evidencelab.tables' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0 and "read_table" not in text


def test_the_readme_says_how_large_each_part_is():
    reference = (paths.ROOT / "chapters/library.md").read_text()
    order = re.findall(r"`([\w/]+\.py)`", reference.partition("## Before")[0])
    rows = {"bioassay": 1, "trial": 1, "counts": 1, "tables": 2, "checks": 3}
    sizes = [0] * 5
    for file in FILES:
        row = 0 if file.as_posix() in order else rows.get(file.parts[0], 4)
        sizes[row] += (LIBRARY / file).read_bytes().count(b"\n")
    stated = re.findall(r"\| (\d),(\d00) \|", (paths.ROOT / "README.md").read_text())
    assert [int("".join(size)) for size in stated] == pytest.approx(sizes, abs=150)
