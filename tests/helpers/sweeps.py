"""Exhaustive parametrisations, of which the default test run takes a sample."""

import pytest


def sweep(cases, sample=None):
    """Return `cases` for `parametrize`. Those not in `sample` run only with the release tests.

    `sample` defaults to the first case.
    """
    sample = cases[:1] if sample is None else sample
    assert all(case in cases for case in sample)
    return [case if case in sample else _mark_release(case) for case in cases]


def _mark_release(case):
    return pytest.param(*case if type(case) is tuple else [case], marks=pytest.mark.release)
