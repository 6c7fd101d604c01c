"""Skipping what needs an extra. `pytest.importorskip` would fail on one that won't import."""

import importlib

import pytest

from evidencelab import needs


def import_or_skip(extra):
    if problem := needs.diagnose_import(extra):
        pytest.skip(f"this needs {problem}")
    return importlib.import_module(extra)
