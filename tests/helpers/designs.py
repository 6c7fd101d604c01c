"""Simulated experiments with known parameters."""

from typing import NamedTuple

import numpy as np
from scipy import special

from evidencelab.bioassay import DoseResponse

DOSES = 2.0 ** np.arange(6)


class Design(NamedTuple):
    """Doubling doses from 1. Each row's own rate is Beta, with this intraclass correlation."""

    rows: int
    animals: int
    correlation: float = 0
    shared: bool = False  # whether a dose's rows share one draw of the rate
    background: float = 0
    controls: int = 0  # animals in each row at dose zero
    doses: int = 6
    slope: float = 5  # in log odds per log10 dose
    link: str = "logit"
    plateau: float = 1  # the highest rate that any dose reaches
    midpoint: float | None = None  # by default near the middle of the doses, and not on one

    @property
    def ld50(self):
        return self.midpoint or 1.06 * 2 ** ((self.doses - 1) / 2)

    def lethal_dose(self, level):
        """Return the true dose at which the rate is `level`."""
        level = level / self.plateau
        z = special.logit(level) if self.link == "logit" else 1.7 * special.ndtri(level)
        return self.ld50 * 10 ** (z / self.slope)

    def draw(self, rng):
        doses, n = 2.0 ** np.arange(self.doses), np.full(self.doses, self.animals)
        z = self.slope * np.log10(doses / self.ld50)
        p = self.plateau * (special.expit(z) if self.link == "logit" else special.ndtr(z / 1.7))
        if self.controls:
            doses, n, p = np.append(0, doses), np.append(self.controls, n), np.append(0, p)
        p = np.repeat(self.background + (1 - self.background) * p, 1 if self.shared else self.rows)
        if self.correlation:
            concentration = 1 / self.correlation - 1
            p = rng.beta(p * concentration, (1 - p) * concentration)
        p, n = np.repeat(p, self.rows if self.shared else 1), np.repeat(n, self.rows)
        return DoseResponse(dose=np.repeat(doses, self.rows), n=n, y=rng.binomial(n, p))


BINOMIAL = Design(1, 20)
OVERDISPERSED = [
    Design(4, 25, 0.1),
    Design(3, 20, 0.1),
    Design(1, 100, 0.05),
    Design(1, 50, 0.02),
    Design(4, 25, 0.05, shared=True),
]
OVERDISPERSED_WITH_BACKGROUND = Design(3, 20, 0.1, background=0.1, controls=20)
SMALL = Design(1, 5, controls=5, doses=4, slope=4)
MEDIUM = Design(1, 10, controls=5, slope=3)
LARGE = Design(1, 20, controls=20, slope=7)
WITH_CONTROLS = [
    *(size._replace(background=c) for size in (SMALL, MEDIUM, LARGE) for c in (0, 0.1, 0.3)),
    *(size._replace(slope=slope) for size in (SMALL, LARGE) for slope in (12, 18)),
]


class RunsDesign(NamedTuple):
    """Six doubling doses in each run. The runs' log10 LD50s are normal, with sd tau."""

    runs: int
    animals: int
    slope: float
    tau: float
    dose_error: float = 0  # each run's actual doses are within this fraction of the nominal ones

    def lethal_dose(self, level):
        return Design(1, self.animals, slope=self.slope).lethal_dose(level)

    def draw(self, rng):
        run, dose = np.repeat(range(self.runs), 6), np.tile(DOSES, self.runs)
        if self.dose_error:
            dose = dose * rng.uniform(1 - self.dose_error, 1 + self.dose_error, len(dose))
        shifts = rng.normal(0, self.tau, self.runs)
        p = special.expit(self.slope * (np.log10(dose / self.lethal_dose(0.5)) - shifts[run]))
        n = np.full(len(dose), self.animals)
        return DoseResponse(dose=dose, n=n, y=rng.binomial(n, p), run=run)


WITH_RUNS = [
    RunsDesign(4, 5, 5, 0),
    RunsDesign(3, 25, 5, 0),
    RunsDesign(2, 100, 6, 0.06),
    RunsDesign(3, 25, 5, 0.1),
    RunsDesign(3, 20, 15, 0.1),
    RunsDesign(4, 25, 5, 0.15),
    RunsDesign(2, 100, 5, 0.15),
    RunsDesign(2, 100, 5, 0.2),
]


FALLING = Design(1, 10, doses=4, slope=-5, midpoint=8)
PROBIT_TRUTH = Design(1, 500, doses=7, slope=7, link="probit")
HARD_CASES = {  # each with the level to report
    "Falling, 4 doses × 10, LD50 at the top dose": (FALLING, 0.5),
    "3 runs × 50, τ = 0.15, doses measured to 10%": (
        RunsDesign(3, 50, 5, 0.15, dose_error=0.1),
        0.5,
    ),
    "4 doses × 100, ρ = 0.1": (Design(1, 100, 0.1, doses=4), 0.5),
    "LD99, probit truth, 7 doses × 500": (PROBIT_TRUTH, 0.99),
    "LD99, logit truth, 7 doses × 500": (PROBIT_TRUTH._replace(link="logit"), 0.99),
    "Plateau at 80%, 8 doses × 100": (Design(1, 100, doses=8, plateau=0.8, midpoint=4), 0.5),
    "All or none, 4 doses × 5": (Design(1, 5, doses=4, slope=50), 0.5),
}


def simulate_trial_counts(n, odds_ratio, rng, risk=0.1):
    """Simulate a two-arm trial with `n` patients per arm, and `risk` in the control arm."""
    treated, control = rng.binomial(n, special.expit(special.logit(risk) + np.log([odds_ratio, 1])))
    return {"events_treated": treated, "n_treated": n, "events_control": control, "n_control": n}
