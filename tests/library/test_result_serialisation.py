"""Every result of `counts`, `means` and `trial` can be pickled and deep-copied."""

import copy
import pickle
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property

import numpy as np
import pytest

from evidencelab import counts, means, tables, trial

COUNTS = {"events_treated": 9, "n_treated": 135, "events_control": 23, "n_control": 140}
MEANS = {"mean_treated": 13.6, "sd_treated": 9.8, "n_treated": 32, "margin": 2}
MEANS |= {"mean_control": 17.1, "sd_control": 8.0, "n_control": 33}
OUTCOMES = {"outcome": ["death", "stroke"], "study": "A"}
OUTCOMES |= {"ai": [4, 9], "n1i": 120, "ci": [11, 8], "n2i": 130}


def read_catheters():
    return counts.read_table(tables.example("catheters"))


def analyse_scores():
    shapes = trial.beta_shapes(trial.BASELINE)
    control, treated = 100 * np.random.default_rng(0).beta(*shapes, (2, 40))
    return trial.analyse(control=control, treated=treated)


FACTORIES = {
    "counts.analyse": lambda: counts.analyse(**COUNTS, worthwhile=0.9, effect_sd=0.5),
    "counts.pool": lambda: counts.pool(read_catheters(), worthwhile=0.9, effect_sd=0.5),
    "counts.pool, one trial": lambda: counts.pool({"A": COUNTS}, worthwhile=0.9),
    "counts.Counts": lambda: counts.Counts(**COUNTS),
    "counts.read_table": read_catheters,
    "counts.read_groups": lambda: counts.read_groups(OUTCOMES),
    "means.analyse": lambda: means.analyse(**MEANS),
    "means.analyse, normal prior": lambda: means.analyse(**MEANS, estimate_sd=3),
    "trial.analyse": analyse_scores,
    "trial.analyse_sums": lambda: trial.analyse_sums(40, [0.5, -2], [-3, 1]),
    "trial.null_average": lambda: trial.null_average(40),
    "trial.sum_distribution": lambda: trial.sum_distribution(0.5, 40),
}


def copy_by_pickle(result):
    return pickle.loads(pickle.dumps(result))


def get_public_state(result):
    """Return the printout and the public attributes, which fills every cached property."""
    names = [field.name for field in fields(result)] if is_dataclass(result) else []
    for name in dir(type(result)):
        if isinstance(getattr(type(result), name), property | cached_property):
            names.append(name)
    state = {"printout": repr(result)}
    for name in (name for name in names if not name.startswith("_")):
        value = getattr(result, name)
        if callable(value):
            state[name] = value(0.5)
        elif isinstance(value, Mapping | counts.Counts):
            state[name] = repr(value)
        else:
            state[name] = value
    return state


@pytest.mark.parametrize("copy_result", [copy_by_pickle, copy.deepcopy])
@pytest.mark.parametrize("name", FACTORIES)
def test_copy_equals_original_before_and_after_use(name, copy_result):
    result = FACTORIES[name]()
    copy_before_use = copy_result(result)
    expected = get_public_state(result)
    copy_after_use = copy_result(result)
    np.testing.assert_equal(get_public_state(copy_before_use), expected)
    np.testing.assert_equal(get_public_state(copy_after_use), expected)
