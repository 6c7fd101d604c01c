"""Helpers for checking a student's plotting function."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from .assertions import NotDoneError, call_function, fail_if

ALPHA_PATTERN = r"α|alpha|intercept|^a$"
BETA_PATTERN = r"β|beta|slope|^b$"


@contextmanager
def create_temporary_axes(count: int) -> Iterator[list[Axes]]:
    """Yield `count` axes that are never displayed. Pyplot manages them, so `plt.sca` works."""
    existing_figures = plt.get_fignums()
    with plt.ioff(), mock.patch.object(plt, "show"):
        try:
            yield list(plt.subplots(1, count, squeeze=False)[1][0])
        finally:
            for number in set(plt.get_fignums()).difference(existing_figures):
                plt.close(number)


def call_plot_function(student_function: Callable, *arguments: Any, ax: Axes) -> None:
    """Call a function that plots on `ax`, and need not return anything."""
    try:
        call_function(student_function, *arguments, expects_result=False)
    except NotDoneError:
        if not ax.has_data():  # ignore a leftover `return ...` after a complete plot
            raise


def matches_label(label: str, pattern: str) -> bool:
    """Return whether `label` contains a match for `pattern`, ignoring case."""
    return bool(re.search(pattern, label, re.IGNORECASE))


def assert_parameter_labels(ax: Axes) -> None:
    """Assert that both axes have labels, and that neither names only the other's parameter."""
    fail_if(not ax.get_xlabel() or not ax.get_ylabel(), "Label the axes.")
    for label, expected_pattern, swapped_pattern in (
        (ax.get_xlabel(), ALPHA_PATTERN, BETA_PATTERN),
        (ax.get_ylabel(), BETA_PATTERN, ALPHA_PATTERN),
    ):
        is_expected = matches_label(label, expected_pattern)
        is_swapped = matches_label(label, swapped_pattern) and not is_expected
        fail_if(is_swapped, f'The label "{label}" is on the wrong axis.')
