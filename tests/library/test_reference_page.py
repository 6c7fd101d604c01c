"""The library's reference: every public name has an entry, and every entry a tested example."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import evidencelab
from tests.helpers.extras import import_or_skip
from tools.paths import ROOT

PREAMBLE, *SECTIONS = (ROOT / "chapters/library.md").read_text().split(".. automodule:: ")
ENTRIES = {  # each dotted name, with its text on the page
    f"{section.split()[0]}.{re.match(r'[A-Za-z_]+', entry)[0]}": entry
    for section in SECTIONS
    for entry in re.split(r"^\.\. \w+:: ", section, flags=re.MULTILINE)[1:]
}


def run_examples(text, namespace):
    """Assert that `text` has examples and that they pass. Return the names that they define."""
    test = doctest.DocTestParser().get_doctest(text, namespace, "example", None, None)
    failed_count, attempted_count = doctest.DocTestRunner().run(test, clear_globs=False)
    assert attempted_count and not failed_count
    return test.globs


def resolve_entry(name):
    if "pyro" in name:
        import_or_skip("pyro")
    return pkgutil.resolve_name(name)


def list_documented_objects(entry):
    """Return a function; or a class with its public methods; or nothing, for a constant."""
    if not inspect.isclass(entry):
        return [entry] if callable(entry) else []
    methods = inspect.getmembers(entry, inspect.isfunction)
    return [entry, *(method for name, method in methods if not name.startswith("_"))]


@pytest.fixture(scope="module")
def namespace():
    return run_examples(PREAMBLE, {})


@pytest.mark.parametrize("name", ENTRIES)
def test_each_entry_has_examples_that_pass(name, namespace, tmp_path, monkeypatch):
    entry, *methods = list_documented_objects(resolve_entry(name)) or [None]
    texts = [inspect.getdoc(entry) if entry else ENTRIES[name]]
    texts += [text for text in map(inspect.getdoc, methods) if ">>>" in text]
    monkeypatch.chdir(tmp_path)
    for text in texts:
        if re.search(r"pyro|device=", "".join(re.findall(">>>.*", text))):
            import_or_skip("pyro")
        if "to_datatree" in text:
            import_or_skip("arviz")
        with plt.rc_context():
            run_examples(text, namespace)
        plt.close("all")


@pytest.mark.parametrize("name", ENTRIES)
def test_each_docstring_describes_every_parameter(name):
    is_constructed_by_users = not ENTRIES[name].partition("\n")[0].endswith("()")
    for entry in list_documented_objects(resolve_entry(name)):
        if inspect.isclass(entry) and not is_constructed_by_users:
            continue
        section = inspect.getdoc(entry).partition("Parameters\n----------\n")[2]
        described = re.findall(r"\w+", " ".join(re.findall(r"(?m)^(\S.*?)(?: :|$)", section)))
        assert set(inspect.signature(entry).parameters) - {"self"} <= set(described), entry


@pytest.mark.parametrize("name", ["bioassay", "trial", "counts", "means", "grid", "plots"])
def test_every_public_name_has_an_entry(name):
    module = importlib.import_module(f"evidencelab.{name}")
    own = [n for n, f in vars(module).items() if inspect.getmodule(f) is module and n[0] != "_"]
    assert {f"{module.__name__}.{n}" for n in getattr(module, "__all__", own)} <= set(ENTRIES)


def test_the_files_of_the_reading_order_exist():
    files = re.findall(r"`([\w/]+\.py)`", PREAMBLE)
    library = Path(evidencelab.__file__).parent
    assert len(files) > 15 and all((library / file).is_file() for file in files)
