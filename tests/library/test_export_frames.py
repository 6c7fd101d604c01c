"""`to_dataframe()` on results and tables, and the optional imports behind both exports."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evidencelab import bioassay, counts, means, plots, tables, trial
from tests.helpers.fits import fit_weak_prior, make_bda3_table, read_example

COUNTS = {"events_treated": 9, "n_treated": 135, "events_control": 23, "n_control": 140}


def assert_quantile_rows(frame, expected):
    assert list(frame) == ["lower", "median", "upper"] and frame.index.names[0] == "quantity"
    assert set(frame.dtypes) == {np.dtype(float)}
    for key, quantiles in expected.items():
        assert_allclose(frame.loc[key], quantiles)


def test_fit_frame_has_the_dose_at_the_requested_level():
    fit = fit_weak_prior(read_example("temephos"))
    expected = {"lethal_dose": fit.lethal_dose(0.9), "tau": fit.run_spread}
    assert_quantile_rows(fit.to_dataframe(0.9), expected)


def test_fit_frame_has_no_dose_without_a_direction():
    frame = fit_weak_prior(make_bda3_table([2, 3, 3, 2])).to_dataframe()
    assert list(frame.index) == ["alpha", "beta", "log_lethal_dose"]
    assert frame.isna().all(axis=1).tolist() == [False, False, True]


@pytest.mark.filterwarnings("error")
def test_comparison_frame_has_nan_for_the_reference_ratio():
    groups = bioassay.read_groups(tables.example("budworms"))
    result = bioassay.compare({name: fit_weak_prior(data) for name, data in groups.items()})
    expected = {("lethal_dose", name): dose for name, dose in result.doses.items()}
    expected |= {("ratio", "female"): result.ratios["female"], ("ratio", "male"): np.nan}
    assert_quantile_rows(result.to_dataframe(), expected)


@pytest.mark.filterwarnings("error")
def test_trial_and_pool_frames_equal_their_attributes():
    result = counts.analyse(**COUNTS)
    expected = {"odds_ratio": result.odds_ratio, "rate_control": result.rate_control}
    assert_quantile_rows(result.to_dataframe(), expected)
    assert result.observed.to_dataframe().to_dict("records") == [COUNTS]
    pooled = counts.pool({"B": COUNTS, "A": COUNTS | {"events_treated": 20}})
    expected = {("tau", ""): pooled.spread, ("trial_odds_ratio", "A"): pooled.trials["A"]}
    assert_quantile_rows(pooled.to_dataframe(), expected)


def test_means_frame_equals_the_difference():
    result = means.analyse(
        mean_treated=1, sd_treated=2, n_treated=30, mean_control=3, sd_control=2, n_control=30
    )
    assert_quantile_rows(result.to_dataframe(), {"difference": result.difference})


@pytest.mark.parametrize("sums", [-3, [-3, 1]])
def test_severity_frame_has_a_row_per_trial(sums):
    result = trial.analyse_sums(40, np.zeros_like(sums), sums)
    assert_array_equal(result.to_dataframe()["log_bf10"], np.ravel(result.log_bf10))


def test_null_average_frame_has_a_column_per_attribute():
    average = trial.null_average(40)
    assert average.to_dataframe().to_dict("records") == [vars(average)]


def test_data_frames_can_be_read_again():
    data = read_example("temephos")
    actual = bioassay.read_table(data.to_dataframe())
    for name in ("dose", "n", "y", "run"):
        assert_array_equal(getattr(actual, name), getattr(data, name))
    trials = counts.read_table(tables.example("bcg"))
    assert counts.read_table(trials.to_dataframe()) == trials


def test_grouped_frame_labels_each_row():
    groups = bioassay.read_groups(tables.example("budworms"))
    totals = groups.to_dataframe().groupby("group")["y"].sum().to_dict()
    assert totals == {name: data.y.sum() for name, data in groups.items()}


def test_formatted_table_keeps_its_numbers_through_pickle():
    table = plots.table({"arm": "", "died": ".0%"}, zip("ab", [np.array(0.024), 0.5], strict=True))
    expected = pd.DataFrame({"arm": ["a", "b"], "died": [0.024, 0.5]})
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(table)).to_dataframe(), expected)


@pytest.mark.parametrize(("module", "method"), [("pandas", "dataframe"), ("xarray", "datatree")])
def test_missing_module_error_names_the_extra(monkeypatch, module, method):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"(?s){module}.*evidencelab\[arviz\]"):
        getattr(counts.analyse(**COUNTS), f"to_{method}")()


def test_optional_modules_are_imported_only_by_an_export():
    code = (
        "import sys; from evidencelab import bioassay, counts, means, plots, tables, trial;"
        "repr(counts.pool(counts.read_table(tables.example('covid'))));"
        "print({'arviz', 'pandas', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
