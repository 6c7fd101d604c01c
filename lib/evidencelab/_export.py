"""Build pandas DataFrames, and xarray DataTrees for ArviZ. Each library is imported on use."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from ._typing import Array
from ._validation import MAX_COUNT, validate_int

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

QUANTILE_COLUMNS = ["lower", "median", "upper"]
CHAIN_COUNT = 4  # ArviZ's R-hat needs several chains
MIN_DRAWS_PER_CHAIN = 4  # with fewer, ArviZ's diagnostics are NaN
SAMPLED_GROUPS = ("posterior", "posterior_predictive", "log_likelihood")

# Each variable's dimensions and values. In SAMPLED_GROUPS, the values have an extra first axis,
# with an entry for each draw.
type Variables = dict[str, tuple[tuple[str, ...], Array]]


def import_optional(module_name: str) -> ModuleType:
    """Import a module of the `arviz` extra, or raise an error that says how to install it."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise ModuleNotFoundError(
            f"This export needs {module_name}, which failed to import ({error}). Run this in a new "
            'cell, and restart the kernel:\n    %pip install "evidencelab[arviz]"',
            name=module_name,
        ) from error


def build_frame(data: Any, columns: Sequence[str] | None = None) -> "DataFrame":
    """Return a DataFrame from a dict of columns or a list of rows."""
    return import_optional("pandas").DataFrame(data, columns=columns)


def build_quantile_frame(
    quantiles: Mapping[Any, ArrayLike | None], index_names: Sequence[str] = ("quantity",)
) -> "DataFrame":
    """Return a row of three quantiles for each key, or of NaN if its value is None.

    With several `index_names`, each key is a tuple with a label for each.
    """
    pandas = import_optional("pandas")
    keys = list(quantiles)
    if len(index_names) > 1:
        # Levels in order of appearance let pandas look up one level without sorting the rows.
        labels = [pandas.Series(level) for level in zip(*keys, strict=True)]
        codes, levels = zip(*map(pandas.factorize, labels), strict=True)
        index = pandas.MultiIndex(levels, codes, names=index_names)
    else:
        index = pandas.Index(keys, name=index_names[0])
    rows = [np.full(3, np.nan) if row is None else row for row in quantiles.values()]
    return pandas.DataFrame(np.array(rows), index, QUANTILE_COLUMNS)


def validate_draws(draws: Any) -> int:
    """Return `draws` as an int, if it divides into chains that ArviZ can summarise."""
    draw_count = validate_int("draws", draws, CHAIN_COUNT * MIN_DRAWS_PER_CHAIN, MAX_COUNT)
    if draw_count % CHAIN_COUNT:
        raise ValueError(
            f"draws must be a multiple of {CHAIN_COUNT}, the number of chains, got {draw_count}."
        )
    return draw_count


def convert_labels(labels: Iterable[Any]) -> Array:
    """Return labels as coordinate values: integers if they all are, and otherwise strings."""
    labels = list(labels)
    are_integers = all(isinstance(label, int | np.integer) for label in labels)
    return np.array(labels if are_integers else [str(label) for label in labels])


def compute_log_binomial_coefficient(n: Array, y: Array) -> Array:
    """Return the log of n choose y."""
    return -np.log1p(n) - betaln(y + 1, n - y + 1)


def build_datatree(groups: Mapping[str, Variables], coordinates: Mapping[str, Array]) -> "DataTree":
    """Return a tree in ArviZ's schema, with the draws divided among CHAIN_COUNT chains."""
    xarray = import_optional("xarray")
    _, first_draws = next(iter(groups["posterior"].values()))
    sample_shape = CHAIN_COUNT, len(first_draws) // CHAIN_COUNT
    labels = {"chain": np.arange(sample_shape[0]), "draw": np.arange(sample_shape[1])}
    labels |= coordinates
    children = {}
    for group, variables in groups.items():
        if group in SAMPLED_GROUPS:
            variables = {
                name: (("chain", "draw", *dims), values.reshape(*sample_shape, *values.shape[1:]))
                for name, (dims, values) in variables.items()
            }
        used_labels = {dim: labels[dim] for dims, _ in variables.values() for dim in dims}
        dataset = xarray.Dataset(variables, used_labels, {"inference_library": "evidencelab"})
        children[group] = xarray.DataTree(dataset)
    return xarray.DataTree(children=children)
