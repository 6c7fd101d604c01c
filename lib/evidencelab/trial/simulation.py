"""Simulated trials: draw each arm's sum of logits, and analyse the sums (chapter 6)."""

from dataclasses import replace

import numpy as np

from . import validation
from .analysis import Result, analyse_sums
from .model import BASELINE, PRIOR, Prior, beta_shapes
from .sums import sum_distribution


def simulate(
    n_patients: int,
    n_trials: int,
    true_effect: float = 0,
    true_baseline: float = 50,
    known_baseline: bool = False,
    seed: int | None = None,
    device: str | None = None,
    *,
    prior: Prior = PRIOR,
    threads: int | None = None,
) -> Result:
    """Simulate trials, and return the posterior of each.

    Parameters
    ----------
    n_patients : int
        The size of each arm, from 1 to 10^9.
    n_trials : int
        The number of trials, from 1 to 5 million.
    true_effect : float, default 0
        The control arm's mode minus the treated arm's, in points.
    true_baseline : float, default 50
        The control arm's mode, in points.
    known_baseline : bool, default False
        Whether the control arm's mode is known to be 50 points. If so, that arm does not enter the
        Bayes factor. Otherwise its mode has a uniform prior.
    seed : int, optional
        The random seed. By default, each call draws different trials.
    device : str, optional
        A torch device, such as "cpu" or "cuda", on which to draw every patient, up to 10^10 scores
        in all. By default no patient is drawn: each arm's sum comes from its exact distribution.
    prior : Prior, default PRIOR
        The prior on the effect.
    threads : int, optional
        The number of threads that draw on `device`. The default is one for each CPU, up to 8. It
        never changes the result for a seed.

    Returns
    -------
    Result
        The posterior, in arrays of length `n_trials`.

    Raises
    ------
    ValueError
        If an argument is out of range, a mode is outside 0 to 100 points, or `device` cannot
        compute in float64.

    Examples
    --------
    >>> trials = trial.simulate(n_patients=1000, n_trials=5000, seed=1)
    >>> print(f"{trials.prob_no_effect.mean():.2f}")
    0.94
    """
    n_patients, n_trials, seed = validation.validate_simulation(n_patients, n_trials, seed)
    validation.validate_true_values(true_baseline, true_effect)
    validation.validate_options(known_baseline, prior)

    modes = [true_baseline / 100, (true_baseline - true_effect) / 100]
    if device is None:
        rng = np.random.default_rng(seed)
        control, treated = (
            sum_distribution(mode, n_patients).draw(n_trials, rng) for mode in modes
        )
    else:
        from .torch_sampling import draw_sums  # torch takes seconds to load

        arm_shapes = [beta_shapes(mode) for mode in modes]
        control, treated = draw_sums(arm_shapes, n_patients, n_trials, seed, device, threads)
    result = analyse_sums(n_patients, control, treated, known_baseline=known_baseline, prior=prior)
    return replace(result, worse=true_effect < 0 or (known_baseline and modes[1] > BASELINE))
