import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from evidencelab import grid, interpolation, quadrature


@settings(max_examples=12)
@given(
    log10_sd=st.tuples(st.floats(-3, 3), st.floats(-3, 3)),
    fisher_z=st.floats(-5, 5),
    mean_in_sds=st.tuples(st.floats(-200, 200), st.floats(-6, 6)),
)
def test_place_recovers_bivariate_normal(log10_sd, fisher_z, mean_in_sds):
    sd, rho = 10 ** np.array(log10_sd), np.tanh(fisher_z)
    mean = sd * mean_in_sds

    def log_density(x, y):
        u, v = (x - mean[0]) / sd[0], (y - mean[1]) / sd[1]
        return stats.norm.logpdf(u, rho * v, np.sqrt(1 - rho**2)) + stats.norm.logpdf(v)

    cells = grid.place(log_density)
    assert cells.log_total == pytest.approx(np.log(sd.prod()), abs=1e-6)
    assert np.abs((cells.mean - mean) / sd).max() < 1e-5
    assert np.sqrt(np.diag(cells.cov)) == pytest.approx(sd, rel=1e-5)
    tail = cells.side(-1).log_total - cells.log_total
    assert tail == pytest.approx(stats.norm.logcdf(-mean[1] / sd[1]), abs=1e-5)
    quantiles = cells.quantiles(lambda x, y: x, [0.025, 0.5, 0.975])
    assert (quantiles - mean[0]) / sd[0] == pytest.approx([-1.96, 0, 1.96], abs=0.01)
    x, y = cells.sample(20_000, seed=0)
    residuals = (x - mean[0]) / sd[0] - rho * (y - mean[1]) / sd[1]
    assert residuals.std() == pytest.approx(np.sqrt(1 - rho**2), rel=0.03)


@pytest.mark.parametrize(
    "log_density",
    [
        lambda x, y: -(x**2) + 0 * y,
        lambda x, y: -(y**2) + 0 * x,
        lambda x, y: -(x**2) - np.log1p(y**2),
    ],
    ids=["flat in y", "flat in x", "no finite variance"],
)
def test_place_raises_without_finite_variance(log_density):
    with pytest.raises(ValueError, match="did not converge"):
        grid.place(log_density)


def test_regular_grid_jitters_within_its_cells():
    table = np.full((3, 4), -np.inf)
    table[2, 1] = -5000
    x, y = grid.regular(np.arange(4.0), np.array([0.0, 10, 20]), table).sample(5000, 0)
    assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([0.5, 1.5, 15, 25], abs=0.02)
    with pytest.raises(ValueError, match=r"\(4, 3\)"):
        grid.regular(np.arange(4.0), np.arange(3.0), table.T)


def test_log_integral_matches_beta_function():
    a, b = 1 + 10 ** np.random.default_rng(0).uniform(-2, 8, (2, 200, 1))
    actual = quadrature.log_integral(
        lambda x: special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x), np.zeros(200), 1
    )
    assert actual == pytest.approx(special.betaln(a, b)[:, 0], abs=2e-5)


@pytest.mark.parametrize("widest", [np.inf, 4])
@pytest.mark.parametrize("f", [np.sin, np.abs], ids=["smooth", "non-differentiable"])
def test_interpolation_is_accurate_and_used_only_where_smooth(f, widest):
    points, calls = np.random.default_rng(0).uniform(-3, 3, (2, 20_000)), []

    def record_call(p):
        calls.append(p.shape[1])
        return f(p[:1] - 2 * p[1:])

    actual = interpolation.evaluate(record_call, points, widest)
    assert actual[0] == pytest.approx(f(points[0] - 2 * points[1]), abs=1e-5)
    assert (sum(calls) < 5000) == (f is np.sin)


UNIFORM_GRID = grid.regular([0, 1], [1, 2], np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: UNIFORM_GRID.sample(-1), "size must be a whole number from 0 .* got -1"),
        (lambda: UNIFORM_GRID.sample(1, seed=0.5), "seed must be .* got 0.5"),
        (lambda: UNIFORM_GRID.side(0), "sign must be 1 or -1, got 0"),
        (lambda: UNIFORM_GRID.cdf(0.5), "f must be a function of x and y, got 0.5"),
        (lambda: UNIFORM_GRID.quantiles(np.add, "half"), "quantiles must be .* got 'half'"),
        (lambda: grid.normalise([]), "log_density must not be empty"),
        (lambda: grid.regular([0], [1, 2], np.zeros((2, 1))), "xs must be .* at least 2"),
        (lambda: grid.place(np.add, scale=0), "scale must be .* got 0"),
        (lambda: grid.place(np.add, shape=8), "shape must be a pair .* got 8"),
        (lambda: grid.place(np.add, signs=()), "signs must be"),
        (lambda: quadrature.log_sum([]), "logs must have at least one number"),
        (lambda: quadrature.zoom(np.sin, 0, 1, points=0), "points must be .* got 0"),
        (lambda: quadrature.log_integral(np.sin, "a", 1), "low and high must be numbers"),
        (lambda: interpolation.evaluate(np.sin, np.zeros(5)), r"points must be .* shaped \(5,\)"),
    ],
)
def test_invalid_argument_error_names_the_parameter(call, message):
    with pytest.raises(ValueError, match=message):
        call()
