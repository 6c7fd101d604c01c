"""Slow, brute-force integrals that share no code with the library."""

import numpy as np
from scipy import special, stats


def integrate_dose_response(data, log_prior, centre, covariance, point_count=401, half_width=9):
    """Return the mean, the sd and the LD50's cdf, from a dense grid around `centre`."""
    is_dosed = np.isfinite(data.log_dose)
    x, n, y = data.log_dose[is_dosed], data.n[is_dosed], data.y[is_dosed]
    z = np.linspace(-half_width, half_width, point_count)
    lattice = np.stack(np.meshgrid(z, z), axis=-1).reshape(-1, 2)
    lattice += np.random.default_rng(0).uniform(-0.5, 0.5, 2) * (z[1] - z[0])
    theta = centre + lattice @ np.linalg.cholesky(covariance).T
    p = special.expit(theta[:, :1] + theta[:, 1:] * x)

    def compute_log_binomial(p, n, y):
        return special.xlogy(y, p) + special.xlog1py(n - y, -p)

    if data.has_controls:
        n0, y0 = data.controls
        log_likelihood = np.full(len(p), -np.inf)
        nodes, weights = special.roots_jacobi(60, 5 - 1, 0.25 - 1)  # for a Beta(1/4, 5) weight
        for c, weight in zip((nodes + 1) / 2, weights, strict=True):
            mixed, control = ((1 - c) * p, 1 - c) if data.trends_down else (c + (1 - c) * p, c)
            term = compute_log_binomial(mixed, n, y).sum(axis=1) + compute_log_binomial(
                control, n0, y0
            )
            log_likelihood = np.logaddexp(log_likelihood, term + np.log(weight))
    else:
        log_likelihood = compute_log_binomial(p, n, y).sum(axis=1)
    mass = special.softmax(log_likelihood + log_prior(theta))
    mean = mass @ theta

    def compute_ld50_cdf(t, sign):
        side = sign * theta[:, 1] > 0
        return mass[side & (-theta[:, 0] / theta[:, 1] < t)].sum() / mass[side].sum()

    return mean, np.sqrt(mass @ (theta - mean) ** 2), compute_ld50_cdf


def integrate_severity(control, treated, prior, known_baseline, point_count=1500):
    """Return (log BF10, p(negligible)) by the midpoint rule, from each score's Beta density."""

    def compute_log_likelihood(scores, mode):
        a, b = mode * 6.1269 + 1, (1 - mode) * 6.1269 + 1
        logs = np.log(scores / 100).sum(), np.log1p(-scores / 100).sum()
        return (a - 1) * logs[0] + (b - 1) * logs[1] - len(scores) * special.betaln(a, b)

    steps = np.sin(np.linspace(0, np.pi / 2, 200_000 if known_baseline else point_count)) ** 2
    b = np.array([[0.5]]) if known_baseline else (steps[1:, None] + steps[:-1, None]) / 2
    log_control = compute_log_likelihood(control, b) + (
        0 if known_baseline else np.log(np.diff(steps))[:, None]
    )
    log_null = special.logsumexp(log_control + compute_log_likelihood(treated, b))
    threshold = np.minimum(1, prior.negligible / 100 / b)
    log_masses = []
    for edges in (threshold * steps, threshold + (1 - threshold) * steps):
        r = (edges[:, 1:] + edges[:, :-1]) / 2
        components = zip(prior.weights[1:], prior.modes, prior.concentrations, strict=True)
        log_prior = -np.inf
        with np.errstate(divide="ignore"):
            for weight, mode, k in components:
                component = stats.beta(mode * (k - 2) + 1, (1 - mode) * (k - 2) + 1)
                log_prior = np.logaddexp(log_prior, np.log(weight) + component.logpdf(r.clip(0, 1)))
            log_prior = log_prior + np.log(np.diff(edges))
        terms = log_control + compute_log_likelihood(treated, b * (1 - r)) + log_prior
        log_masses.append(special.logsumexp(terms))
    log_bf10 = np.logaddexp(*log_masses) - np.log(sum(prior.weights[1:])) - log_null
    return log_bf10, 1 - special.softmax([log_null + np.log(prior.weights[0]), *log_masses])[2]
