"""The severity trial in Pyro, as chapter 5 writes it. Scores here are proportions: points / 100."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from . import needs, trial
from ._validation import validate_int
from .trial import BASELINE, CONCENTRATION, PRIOR, beta_shapes
from .trial.validation import validate_arm_size, validate_options

needs.require("pyro")

import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from .trial.importance_sampling import estimate_prob_no_effect, sum_logits
from .trial.torch_sampling import validate_device


def _to_tensor(values: ArrayLike | Tensor) -> Tensor:
    """Convert to float64. A tensor stays on its device, and other values go to the default."""
    if isinstance(values, Tensor):
        return values.double()
    return torch.as_tensor(values, dtype=torch.float64)


def _validate_tensor(name: str, values: ArrayLike | Tensor) -> Tensor:
    try:
        return _to_tensor(values)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or an array, got {values!r:.80}.") from None


def beta_by_mode(mode: Tensor | float, concentration: float) -> dist.Beta:
    """Return the Beta distribution with a mode and a concentration, in float64.

    Parameters
    ----------
    mode : float or torch.Tensor
        The mode as a proportion, from 0 to 1.
    concentration : float
        The sum of the two shape parameters.

    Returns
    -------
    pyro.distributions.Beta
        A distribution whose batch shape is the shape of `mode`.

    Raises
    ------
    ValueError
        If an argument is not numeric, or a shape parameter would not be positive.

    Examples
    --------
    >>> from evidencelab import trial_pyro
    >>> float(trial_pyro.beta_by_mode(0.25, 10).mode)
    0.25
    """
    return dist.Beta(*beta_shapes(_validate_tensor("mode", mode), concentration))


def mixture_n(index: Tensor, components: Sequence[dist.Distribution]) -> dist.Distribution:
    """Return the distribution that is ``components[k]`` wherever ``index == k``.

    Parameters
    ----------
    index : torch.Tensor
        The component for each element. Unlike in chapter 5, an index out of range selects the first
        component. The result can then be nested in a mixture that has the remaining components, as
        in some correct answers to exercise 5.
    components : sequence of pyro.distributions.Distribution
        The distributions to select from.

    Returns
    -------
    pyro.distributions.Distribution
        Nested masked mixtures, or the component itself if there is only one.

    Raises
    ------
    ValueError
        If `components` is empty.

    Examples
    --------
    >>> import torch
    >>> from evidencelab import trial_pyro
    >>> worlds = [trial_pyro.beta_by_mode(m, 10) for m in (0.25, 0.75)]
    >>> trial_pyro.mixture_n(torch.tensor([0, 1, 0]), worlds).mean.tolist()
    [0.3, 0.7, 0.3]
    """
    if not components:
        raise ValueError(f"components must have at least one distribution, got {components!r}.")
    mixture = components[0]
    for k, component in enumerate(components[1:], start=1):
        mixture = dist.MaskedMixture(index == k, mixture, component)
    return mixture


def model(
    n_patients: int,
    n_trials: int,
    control: Tensor | None = None,
    treated: Tensor | None = None,
    known_baseline: bool = False,
    prior: trial.Prior = PRIOR,
) -> None:
    """Run the Pyro model for a batch of independent trials.

    The sample sites are "world", "reduction", "baseline" (unless it is known), "control" and
    "treated". The model creates its tensors on the device that holds the scores.

    Parameters
    ----------
    n_patients : int
        The size of each arm.
    n_trials : int
        The number of trials in the batch.
    control, treated : torch.Tensor, optional
        Observed scores as proportions, with shape (n_patients, n_trials). By default, the arm is
        sampled.
    known_baseline : bool, default False
        Whether the control arm's mode is known to be 50 points. If so, that arm does not enter the
        Bayes factor. Otherwise its mode has a uniform prior.
    prior : trial.Prior, default trial.PRIOR
        The prior on the effect.

    Raises
    ------
    ValueError
        If a size is not a positive whole number, an arm has the wrong shape, a score is not
        strictly between 0 and 1, or an option has the wrong type.

    Examples
    --------
    >>> import pyro
    >>> from evidencelab import trial_pyro
    >>> trace = pyro.poutine.trace(trial_pyro.model).get_trace(20, 3)
    >>> trace.nodes["treated"]["value"].shape
    torch.Size([20, 3])
    """
    n_patients = validate_arm_size(n_patients)
    n_trials = validate_int("n_trials", n_trials, 1, 10**9)
    validate_options(known_baseline, prior)
    device = torch.get_default_device()
    if control is not None:
        control = _validate_arm("control", control, (n_patients, n_trials))
        device = control.device
    if treated is not None:
        treated = _validate_arm("treated", treated, (n_patients, n_trials))
        device = treated.device
        control = None if control is None else control.to(device)
    with device, pyro.plate("trials", n_trials, dim=-1):
        worlds = [
            dist.Delta(_to_tensor(0.0)),
            *map(beta_by_mode, prior.modes, prior.concentrations),
        ]
        world = pyro.sample("world", dist.Categorical(_to_tensor(prior.weights)))
        reduction = pyro.sample("reduction", mixture_n(world, worlds))
        baseline = _to_tensor(BASELINE)
        if not known_baseline:
            baseline = pyro.sample("baseline", dist.Uniform(_to_tensor(0.0), _to_tensor(1.0)))
        treated_mode = baseline * (1 - reduction)
        with pyro.plate("patients", n_patients, dim=-2):
            pyro.sample("control", beta_by_mode(baseline, CONCENTRATION), obs=control)
            pyro.sample("treated", beta_by_mode(treated_mode, CONCENTRATION), obs=treated)


def prob_no_effect(
    control: Tensor,
    treated: Tensor,
    particles: int,
    known_baseline: bool = False,
    prior: trial.Prior = PRIOR,
    device: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Estimate each trial's p(no effect), by importance sampling in Pyro.

    The scores are reduced to each arm's sum of logits, so the cost grows with the patients plus the
    particles. The prior's components are enumerated, and each has a guide that is fitted to the
    sums. `trial.analyse_sums` gives the exact answer, by another method.

    Parameters
    ----------
    control, treated : torch.Tensor or array_like
        Scores as proportions, both with shape (n_patients, n_trials).
    particles : int
        The number of draws for each trial, from 1 to 10^9. The components share them, and each
        gets at least 200.
    known_baseline : bool, default False
        Whether the control arm's mode is known to be 50 points. If so, that arm does not enter the
        Bayes factor. Otherwise its mode has a uniform prior.
    prior : trial.Prior, default trial.PRIOR
        The prior on the effect.
    device : str, optional
        The torch device, such as "cuda", that does the work and holds the results. The default is
        the device of `treated`.

    Returns
    -------
    estimate : torch.Tensor
        Each trial's p(no effect).
    standard_error : torch.Tensor
        The Monte Carlo standard error of each estimate.

    Raises
    ------
    ValueError
        If the arms' shapes differ, a score or `particles` is out of range, an option has the wrong
        type, or `device` cannot compute in float64.

    Examples
    --------
    >>> import pyro
    >>> from evidencelab import trial_pyro
    >>> pyro.set_rng_seed(1)
    >>> scores = np.array([[0.4], [0.6]])  # two patients, in one trial
    >>> estimate, error = trial_pyro.prob_no_effect(scores, scores, 20_000)
    >>> round(float(estimate), 1)
    0.8
    """
    validate_options(known_baseline, prior)
    if device is not None:
        validate_device(device)
    treated = _validate_arm("treated", treated).to(device)
    control = _validate_arm("control", control, treated.shape).to(treated.device)
    particles = validate_int("particles", particles, 1, 10**9)

    sums = torch.stack([sum_logits(control), sum_logits(treated)])
    with treated.device:  # Pyro's plates make their tensors on the default device
        return estimate_prob_no_effect(len(treated), sums, particles, known_baseline, prior)


def _validate_arm(name: str, scores: Tensor, shape: tuple[int, ...] | None = None) -> Tensor:
    """Return `scores` as a matrix of proportions, which must have `shape` if it is given."""
    arm = _validate_tensor(name, scores)
    if arm.ndim != 2 or not arm.numel() or shape not in (None, arm.shape):
        expected = f"shape {tuple(shape)}" if shape else "a row per patient and a column per trial"
        raise ValueError(f"{name} must have {expected}, got shape {tuple(arm.shape)}.")
    if not (arm.min() > 0 and arm.max() < 1):
        row, column = (~((arm > 0) & (arm < 1))).nonzero()[0].tolist()
        raise ValueError(
            f"{name}[{row}, {column}] must be strictly between 0 and 1 (points / 100), "
            f"got {arm[row, column]:g}."
        )
    return arm
