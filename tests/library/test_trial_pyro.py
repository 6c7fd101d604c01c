"""The Pyro model of the severity trial, and its importance sampler."""

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch

from evidencelab import trial, trial_pyro
from evidencelab.trial import importance_sampling, torch_sampling
from tools import paths
from tools.notebooks import ipynb

CONTROL = torch.tensor([52.0, 61, 47, 70, 39], dtype=torch.float64)
TREATED = torch.tensor([31.0, 45, 22, 50, 38], dtype=torch.float64)


def compute_log_joint(world, reduction, baseline, known_baseline, prior):
    """Return the Pyro model's log density, with one trial for each grid point."""
    values = {"world": torch.full(reduction.shape, world), "reduction": reduction}
    arms = (arm[:, None].expand(5, len(reduction)) / 100 for arm in (CONTROL, TREATED))
    model = pyro.condition(
        trial_pyro.model, values | ({} if known_baseline else {"baseline": baseline})
    )
    trace = pyro.poutine.trace(model).get_trace(5, len(reduction), *arms, known_baseline, prior)
    trace.compute_log_prob()
    names = trace.nodes.keys() & {"world", "reduction", "baseline", "control", "treated"}
    return sum(torch.atleast_2d(trace.nodes[name]["log_prob"]).sum(dim=0) for name in names)


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize(
    "prior", [trial.PRIOR, trial.Prior((0.4, 0.1, 0.2, 0.3), (0, 0.2, 0.6), (4, 20, 9))]
)
def test_pyro_model_matches_exact_posterior(known_baseline, prior):
    def make_cell_centres(count):
        return (torch.arange(count, dtype=torch.float64) + 0.5) / count

    r, b = torch.cartesian_prod(
        make_cell_centres(600), make_cell_centres(1 if known_baseline else 60)
    ).T
    evidence = [compute_log_joint(0, 0 * r, b, known_baseline, prior).exp().mean()]
    evidence += [
        compute_log_joint(k, r, b, known_baseline, prior).exp().mean()
        for k in range(1, len(prior.weights))
    ]
    exact = trial.analyse(
        control=CONTROL, treated=TREATED, known_baseline=known_baseline, prior=prior
    )
    assert float(evidence[0] / sum(evidence)) == pytest.approx(exact.prob_no_effect, abs=1e-5)


def test_importance_sampling_z_scores_are_standardised():
    pyro.set_rng_seed(0)
    arms = trial_pyro.beta_by_mode(0.5, trial.CONCENTRATION).sample((2, 4, 1000))
    estimate, standard_error = trial_pyro.prob_no_effect(*arms, 500, known_baseline=True)
    control, treated = torch.logit(arms).sum(dim=1).numpy()
    exact = trial.analyse_sums(4, control, treated, known_baseline=True)
    z = (estimate.numpy() - exact.prob_no_effect) / standard_error.numpy()
    assert abs(z.mean()) < 0.2
    assert np.std(z) == pytest.approx(1, abs=0.12)


def compute_errors(n, sums, particles, known_baseline, prior=trial.PRIOR):
    """Return each estimate minus the exact answer, and its standard error."""
    estimate, standard_error = importance_sampling.estimate_prob_no_effect(
        n, sums, particles, known_baseline, prior
    )
    exact = trial.analyse_sums(n, *sums.numpy(), known_baseline=known_baseline, prior=prior)
    return estimate.numpy() - exact.prob_no_effect, standard_error.numpy()


def draw_sums(n, modes, n_trials):
    rng = np.random.default_rng(n)
    return torch.tensor(np.array([trial.sum_distribution(m, n).draw(n_trials, rng) for m in modes]))


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize(
    ("n", "modes", "particles"),
    [
        (1, (0.5, 0.5), 600),
        (100, (0.5, 0.45), 1),
        (300, (0, 0), 600),
        (300, (1, 0.98), 600),
        (30, (0.1, 0.9), 600),
        (10**6, (0.5, 0.6), 600),
        (10**8, (0.5, 0.5), 600),
    ],
)
def test_standard_error_is_calibrated(n, modes, particles, known_baseline):
    pyro.set_rng_seed(n)
    errors, standard_errors = compute_errors(n, draw_sums(n, modes, 100), particles, known_baseline)
    z = errors / (standard_errors + 1e-5)  # the exact method's own tolerance
    assert np.sum(np.abs(z) > 2) <= 12 and np.all(np.abs(z) < 5)


@pytest.mark.parametrize(
    "prior", [trial.Prior((0.5, 0.25, 0.25), (0.1, 1), (1e5, 3)), trial.Prior((0.9, 0, 0.1))]
)
def test_a_narrow_or_absent_component_is_estimated(prior):
    pyro.set_rng_seed(0)
    errors, standard_errors = compute_errors(
        100, draw_sums(100, (0.5, 0.45), 50), 900, False, prior
    )
    assert np.all(np.abs(errors) < 5 * standard_errors + 1e-5) and standard_errors.max() < 0.03


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize("treated_mode", [0.5, 0.49], ids=["useless", "useful"])
def test_rms_error_at_5000_patients_per_arm(treated_mode, known_baseline):
    pyro.set_rng_seed(0)
    errors, _ = compute_errors(5000, draw_sums(5000, (0.5, treated_mode), 50), 5000, known_baseline)
    assert np.sqrt(np.mean(errors**2)) < 0.005


def test_small_blocks_give_every_trial_its_own_estimate(monkeypatch):
    pyro.set_rng_seed(0)
    monkeypatch.setattr(torch_sampling, "CPU_BLOCK_SIZE", 100)
    modes = torch.linspace(0.3, 0.6, 7, dtype=torch.float64)
    control, treated = trial_pyro.beta_by_mode(modes, trial.CONCENTRATION).sample((2, 40))
    estimate, standard_error = trial_pyro.prob_no_effect(control, treated, 600, True)
    sums = (arm.logit().sum(dim=0).numpy() for arm in (control, treated))
    exact = trial.analyse_sums(40, *sums, known_baseline=True).prob_no_effect
    assert np.all(np.abs(estimate.numpy() - exact) < 5 * standard_error.numpy() + 1e-5)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_mixture_takes_any_number_of_components(count):
    index = torch.arange(10) % count
    mixture = trial_pyro.mixture_n(index, [dist.Normal(float(k), 1.0) for k in range(count)])
    x = torch.linspace(-1, 1, 10)
    assert torch.allclose(mixture.log_prob(x), dist.Normal(index.float(), 1.0).log_prob(x))


@pytest.mark.parametrize("index", [-1, 3])
def test_chapter_mixture_raises_for_index_out_of_range(index):
    cells, names = ipynb.read(paths.list_notebooks("chapters")[4]).cells, {"dist": dist}
    exec(next(cell.source for cell in cells if cell.source.startswith("def mixture_n")), names)
    with pytest.raises(ValueError, match="from 0 to 2"):
        names["mixture_n"](torch.tensor([0, index]), [dist.Normal(0.0, 1.0)] * 3)


def test_cpu_device_matches_default_and_unavailable_device_raises():
    arms = [arm[:, None] / 100 for arm in (CONTROL, TREATED)]
    results = []
    for device in (None, "cpu"):
        pyro.set_rng_seed(0)
        results.append(torch.cat(trial_pyro.prob_no_effect(*arms, 2000, device=device)))
    assert torch.equal(*results)
    with pytest.raises(ValueError, match="on device 'cuda:99'"):
        trial_pyro.prob_no_effect(*arms, 2000, device="cuda:99")


@pytest.mark.parametrize("arms", [["control"], ["treated"], ["control", "treated"]])
def test_model_creates_tensors_on_device_of_scores(arms):
    """The scores are on the CPU and the default device is "meta", so that no GPU is needed."""
    scores = dict.fromkeys(arms, torch.full((3, 4), 0.4))
    with torch.device("meta"):
        trace = pyro.poutine.trace(trial_pyro.model).get_trace(3, 4, **scores)
    sites = [site for site in trace.nodes.values() if site["type"] == "sample"]
    assert {site["value"].device.type for site in sites} == {"cpu"}
    assert trace.log_prob_sum().isfinite()


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (torch.full((3, 1), 0.5), r"\(3, 1\)"),
        (torch.ones(3, 4), r"treated\[0, 0\] must be .*, got 1"),
    ],
)
def test_invalid_arm_raises_value_error(arm, message):
    with pytest.raises(ValueError, match=message):
        trial_pyro.model(3, 4, treated=arm)
