"""Sets nbval up, and keeps out of the test run what can't or shouldn't be in it."""

import os

from evidencelab import needs
from tools import paths
from tools.extras import find_extras
from tools.notebooks import exercises

NOTEBOOK_DIRECTORIES = ("chapters", "solutions", "exercises")


def pytest_configure(config):
    config.option.nbval_sanitize_with = str(paths.ROOT / "tests" / "sanitize.cfg")
    config.option.nbval_current_env = not config.option.nbval_kernel_name
    # pyproject.toml's filter for subprocesses and kernels, where a module can't be a pattern.
    filters = (f"error::DeprecationWarning:{module}" for module in list_own_modules())
    os.environ["PYTHONWARNINGS"] = ",".join(filters)


def list_own_modules():
    yield "__main__"
    for root, package in (paths.ROOT / "lib", "evidencelab"), (paths.ROOT, "tools"):
        for path in (root / package).rglob("*.py"):
            yield ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")


def get_skip_reason(path):
    is_modified = path.parent.name == "exercises" and exercises.is_modified(path)
    if is_modified or path not in paths.list_notebooks(*NOTEBOOK_DIRECTORIES):
        return "a reader's own work"
    problems = filter(None, map(needs.diagnose_import, find_extras(path)))
    return " and ".join(f"it needs {problem}" for problem in problems)


def pytest_ignore_collect(collection_path):
    if collection_path.name == "test_trial_pyro.py":
        return bool(needs.diagnose_import("pyro")) or None
    return bool(collection_path.suffix == ".ipynb" and get_skip_reason(collection_path)) or None


def pytest_terminal_summary(terminalreporter, config):
    for directory in NOTEBOOK_DIRECTORIES if config.option.nbval else ():
        for path in sorted((paths.ROOT / directory).glob("*.ipynb")):
            if reason := get_skip_reason(path):
                terminalreporter.line(f"Skipped {directory}/{path.name}: {reason}.")
