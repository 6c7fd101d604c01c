"""The worked answers' numbers, recomputed independently.

Each generator yields the passages of one answer that contain a number, in order. Every result is
computed. Literal digits in a passage belong to a name, a formula or the question.
"""

from fractions import Fraction

import numpy as np
from scipy import integrate, special, stats

NUMBER_WORDS = {2: "two", 50: "fifty"}


def format_list(values, format_spec="g", last_separator=", "):
    *others, final = (format(value, format_spec) for value in values)
    return ", ".join(others) + last_separator + final


def approximate_fraction(value):
    return Fraction(value).limit_denominator(100)


def format_tex_fraction(value):
    return rf"\frac{approximate_fraction(value).numerator}{approximate_fraction(value).denominator}"


def generate_change_of_units():
    mg_per_g = 1000
    determinant = np.linalg.det([[1, -np.log(mg_per_g)], [0, 1]])
    yield rf"x = x' - \log {mg_per_g}"
    yield rf"\alpha' = \alpha - \beta \log {mg_per_g}"
    yield f"determinant {determinant:g}"


def generate_two_curves():
    (a, b), y, n = np.array([[0.2, 0.6], [0.4, 0.5]]), np.array([1, 3]), 5
    likelihood_a, likelihood_b = (
        np.prod(stats.binom.pmf(y, n, p) / special.comb(n, y)) for p in (a, b)
    )
    mass = likelihood_a / (likelihood_a + likelihood_b)
    yield rf"{a[0]} \cdot {1 - a[0]:g}^{n - y[0]} \cdot {a[1]}^{y[1]} \cdot {1 - a[1]:g}^{n - y[1]}"
    yield f"= {likelihood_a:.5f}"
    yield rf"{b[0]} \cdot {1 - b[0]:g}^{n - y[0]} \cdot {b[1]}^{n} = {likelihood_b:.5f}"
    yield f"probability {mass:.3f}"
    yield rf"{mass:.3f} \times {a[0]} + {1 - mass:.3f} \times {b[0]}"
    yield f"= {np.average([a[0], b[0]], weights=[likelihood_a, likelihood_b]):.3f}"


def generate_ld50_report():
    low, median, high = (f"{end:.2f}".replace("-", "−") for end in (-0.28, -0.11, 0.10))
    yield from ["LD50", r"\beta > 0", r"\beta > 0", "LD50"]
    yield f"median {median}, and 95% posterior interval {low} to {high}"


def generate_normal_posterior():
    yield r"-(y - \theta)^2/2\sigma^2 - (\theta - m)^2/2s^2"
    yield from [r"1/\sigma^2 + 1/s^2", "wy + (1 - w)m", r"w = s^2/(s^2 + \sigma^2)"]
    weights = [s**2 / (s**2 + 1) for s in (1e-9, 1e9)]
    yield f"between {format_list(weights, '.0f', ' and ')}"


def generate_three_cells():
    sums, draws, probability = np.add([-1, -2, -4], [-1203, -1200, -1199]), 4000, 0.05
    first, second, third = sums - sums.max()
    yield format_list(sums)
    yield f"e^{{{first}}}, {np.exp(second):g}, e^{{{third}}}"
    yield format_list(special.softmax(sums), ".3f", " and ")
    yield f"(1 - q)^{{{draws}}} = {probability}"
    yield rf"q \approx {-np.log(probability):.0f}/{draws}"
    yield f"{1 - probability ** (1 / draws):.5f}"


def generate_double_counting():
    animals = np.array([5, 5, 5, 5])
    duplicated = np.concatenate([animals, animals])
    yield rf"\sqrt{{{duplicated.sum() / animals.sum():g}}}"
    yield f"{duplicated.sum()} animals"


def generate_one_group():
    yield from [r"yz - n \log(1 + e^z)", "-np(1 - p)", "1/y + 1/(n - y)", "y = 0"]


def generate_importance_sampling():
    draws = np.array([-1, 0, 1, 2])
    ratios = np.divide([0.1, 0.8, 0.6, 0.1], [0.2, 0.4, 0.2, 0.05])
    total, weights = ratios.sum(), ratios / ratios.sum()
    yield from [format_list(ratios), f"total is {total:g}"]
    yield f"{ratios @ draws:g}/{total:g} = {weights @ draws:.3f}"
    yield f"{ratios @ (draws < 0):g}/{total:g} = {weights @ (draws < 0):.3f}"
    yield f"{total:g}^2/{ratios @ ratios:g} = {1 / (weights @ weights):.2f}"


def generate_border_mass():
    border, tail = 1e-4, 2e-6
    yield f"sum of {special.softmax([-1, -2, -4]).sum():g}"
    yield f"{border:.2%} is {NUMBER_WORDS[round(border / tail)]} times"


def generate_abbott_formula():
    yield from ["1 - p = (1 - c)(1 - q)", "q = (p - c)/(1 - c)", "(L - c)/(1 - c)"]
    for level in (0.5, 0.1):
        yield from [f"LD{100 * level:.0f}", f"{1 - (1 - level) / (1 - 0.08):.3f}"]


def generate_overdispersion():
    deaths, n = np.array([5, 10, 15, 10]), 25
    test, rate = stats.chi2_contingency([deaths, n - deaths]), deaths.mean() / n
    expected, variance = stats.binom.stats(n, rate)
    factor, standard_error = test.statistic / test.dof, stats.bernoulli.std(rate) / np.sqrt(4 * n)
    yield from [f"rate is {rate}", f"{expected:g} deaths, with variance {variance:g}"]
    yield rf"\chi^2 = {np.sum((deaths - expected) ** 2):g}/{variance:g} = {test.statistic:.2f}"
    yield from [f"{test.dof} degrees", f"factor is {factor:.2f}"]
    yield rf"\sqrt{{{rate * (1 - rate):g}/{4 * n}}} = {standard_error:.3f}"
    yield f"{standard_error * np.sqrt(factor):.3f}"


def generate_separation():
    yield "LD50"


def generate_weighted_bayes_factor():
    yield from [r"(\pi_1 m_1 + \pi_2 m_2)/\pi_0 m_0", r"(\pi_1 + \pi_2)/\pi_0"]
    yield from [r"w\, m_1/m_0 + (1 - w)\, m_2/m_0", r"w = \pi_1/(\pi_1 + \pi_2)"]
    yield from [r"\pi_0", "m_1", "m_2"]


def generate_mixture_prior():
    prior, ratios = np.array([0.8, 0.15, 0.05]), np.array([1, 0.8, 0.05])
    joint, (small, large) = prior * ratios, prior[1:] / prior[1:].sum()
    bf10 = (joint[1:].sum() / joint[0]) / (prior[1:].sum() / prior[0])
    yield from ["{BF}_{10}", rf"{small:g} \times {ratios[1]} + {large:g} \times {ratios[2]}"]
    yield from [f"{bf10:g}", format_list(joint, last_separator=" and ")]
    yield format_list(joint / joint.sum(), ".3f", " and ")


def generate_nothing():
    return []


def generate_sufficiency():
    yield from [r"(a_1 - 1)\sum \log s_i", r"(a_2 - 1)\sum \log(1 - s_i)", r"n \log B(a_1, a_2)"]
    yield from ["two sums", r"a_2 = \kappa - a_1", r"a_1 S - n \log B", "a_1"]


def generate_three_scores():
    scores, kappa, mode, centre = np.array([0.2, 0.5, 0.75]), 4, 0, 0.5
    low, even, high = scores / (1 - scores)
    ratios = stats.beta(1, 3).pdf(scores) / stats.beta(2, 2).pdf(scores)
    numerator, denominator = 1 / special.beta(1, 3), 1 / special.beta(2, 2)
    yield rf"S = \log{format_tex_fraction(low)} + {np.log(even):g} + \log {high:g}"
    yield f"= {special.logit(scores).sum():.3f}"
    yield rf"{kappa - 2}({mode} - {centre})S - {len(scores)}\log {denominator / numerator:g}"
    yield from [f"= {np.log(ratios).sum():.3f}", f"ratio is {approximate_fraction(ratios.prod())}"]
    yield f"{numerator:g}(1 - s)^2/{denominator:g}s(1 - s) = (1 - s)/{denominator / numerator:g}s"
    second, third = map(format_tex_fraction, ratios[1:])
    yield rf"{ratios[0]:g} \times {second} \times {third}"
    yield f"= {format_tex_fraction(ratios.prod())}"


def generate_rounding():
    posterior = stats.norm(0, 10_000_000**-0.5)
    log_density_drop = posterior.logpdf(0) - posterior.logpdf(posterior.ppf(0.975))
    yield f"near {10 ** np.round(np.log10(log_density_drop)):g}"  # as an order of magnitude


def generate_markov_bound():
    effect, null = stats.norm(0.5), stats.norm(0)
    mean, _ = integrate.quad(lambda y: effect.pdf(y) / null.pdf(y) * null.pdf(y), -20, 20)
    yield from ["H_1", "H_0", r"p(y \mid H_1)/p(y \mid H_0)", r"p(y \mid H_0)", r"p(y \mid H_1)"]
    yield from [f"which is {mean:g}", f"mean {mean:g}", "at most $1/k$", f"expectation is {mean:g}"]


def generate_brier_score():
    outcomes, forecasts = np.repeat([1, 0, 1, 0], [48, 12, 20, 20]), np.repeat([0.9, 0.5], [60, 40])
    errors, rate = (forecasts - outcomes) ** 2, outcomes.mean()
    correct, uninformative, incorrect = (
        f"{np.sum(errors == e)} of {e:g}" for e in np.unique(errors)
    )
    yield f"Its {outcomes[forecasts == 0.5].mean()} is calibrated"
    yield f"its {forecasts.max()} comes true only {outcomes[forecasts == 0.9].mean():.0%}"
    yield from [
        f"{correct}, {incorrect} and {uninformative}",
        f"{errors.mean():.3f}",
        f"rate is {rate}",
    ]
    yield rf"{rate} \times {1 - rate:g} = {np.mean((rate - outcomes) ** 2):.3f}"


def generate_optional_stopping():
    threshold = 100
    yield from [f"pass {threshold}", f"{1 / threshold:.0%} bounds"]


def generate_wide_prior():
    yield from ["s^2", r"s^2 + \sigma^2", "the two", r"\sqrt{1 + \sigma^2/s^2}\; e^{-wz^2/2}"]
    sigma = 1e9
    yield from [f"tends to {sigma**2 / (1 + sigma**2):g}", "(zs, s^2)"]
    yield rf"\pm {stats.norm.ppf(0.975):.2f}s"


def generate_odds_ratio():
    cells, smallest_effect = np.array([[90, 910], [120, 880]]), 0.9
    treated, control = cells[:, 0] / cells.sum(axis=1)
    log_odds_ratio, standard_error = (
        special.logit(treated) - special.logit(control),
        np.sqrt(np.sum(1 / cells)),
    )
    yield from [f"{treated / control:g}", f"{100 * (control - treated):g} fewer deaths in 100"]
    yield from [f"{np.exp(log_odds_ratio):.3f}", f"{log_odds_ratio:.3f}", f"{standard_error:.3f}"]
    yield format_list(
        np.exp(stats.norm.interval(0.95, log_odds_ratio, standard_error)), ".2f", " to "
    )
    yield f"includes {smallest_effect}"


def generate_rare_events():
    cells = np.array([[1, 199], [1, 199]])
    yield f"there are {NUMBER_WORDS[cells[:, 0].sum()]}"
    yield f"about {np.sqrt(np.sum(1 / cells)):.1f}"
    yield f"p-value of {stats.fisher_exact(cells).pvalue:g}"
    yield f"about {stats.beta(*cells[0] + 1).ppf(0.975):.0%}"


def generate_two_one_sided_tests():
    level = 0.05
    z = stats.norm.isf(level)
    yield from ["(d, s^2)", f"under {level:.0%}", f"d + {z:.3f}s < M", f"d - {z:.3f}s > -M"]
    yield from [f"the {1 - 2 * level:.0%} interval"] * 2


def generate_margins():
    estimate, standard_error = 51 - 50, np.sqrt(2 * 10**2 / 200)
    low, high = stats.norm.interval(0.95, estimate, standard_error)
    yield from [f"error is {standard_error:g}", f"{low:.2f}$ to {high:.2f}"]
    for margin in (3, 2):
        z = (np.array([margin, -margin]) - estimate) / standard_error
        yield f"margin of {margin}"
        yield rf"\Phi({z[0]:g}) - \Phi({z[1]:g}) = {np.ptp(stats.norm.cdf(z)):.3f}"


def generate_post_hoc_margin():
    confidence, high = 0.95, 7
    yield from [f"above {1 - confidence:g}", f"{high} points", f"over {high} points", "the two"]


def generate_pooled_mean():
    yield from [r"(\theta, s_i^2 + \tau^2)", r"w_i = 1/(s_i^2 + \tau^2)", r"\tau = 0"]


def generate_two_trials():
    for tau in (0, 0.3):
        weights = 1 / np.hypot([0.4, 0.1], tau) ** 2
        mean, sd = np.average([-0.8, 0], weights=weights), weights.sum() ** -0.5
        yield from [
            rf"\tau = {tau}",
            format_list(weights, last_separator=" and "),
            f"{mean:.3f}",
            f"{sd:.3f}",
        ]
    yield from [r"\tau^2", f"{np.hypot(sd, tau):.3f}"]


def generate_mixed_settings():
    yield "the two kinds"


PASSAGE_GENERATORS = {
    1: [generate_change_of_units, generate_two_curves, generate_ld50_report],
    2: [generate_normal_posterior, generate_three_cells, generate_double_counting],
    3: [generate_one_group, generate_importance_sampling, generate_border_mass],
    4: [generate_abbott_formula, generate_overdispersion, generate_separation],
    5: [generate_weighted_bayes_factor, generate_mixture_prior, generate_nothing],
    6: [generate_sufficiency, generate_three_scores, generate_rounding],
    7: [generate_markov_bound, generate_brier_score, generate_optional_stopping],
    8: [generate_wide_prior, generate_odds_ratio, generate_rare_events],
    9: [generate_two_one_sided_tests, generate_margins, generate_post_hoc_margin],
    10: [generate_pooled_mean, generate_two_trials, generate_mixed_settings],
}
