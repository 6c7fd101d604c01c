"""Dose-response tables and fits that several test modules use."""

from matplotlib.figure import Figure

from evidencelab import bioassay, plots, tables
from evidencelab.bioassay import DoseResponse, weak_prior

BDA3_LOG_DOSES = [-0.86, -0.30, -0.05, 0.73]
OVERDISPERSED_TABLE = DoseResponse(
    dose=[1, 2, 4, 8, 16, 32], n=[100] * 6, y=[1, 19, 17, 74, 79, 99]
)


def read_example(name):
    return bioassay.read_table(tables.example(name))


def make_bda3_table(y):
    return DoseResponse(log_dose=BDA3_LOG_DOSES, n=[5] * 4, y=y)


def fit_weak_prior(data):
    return bioassay.fit(data, weak_prior(data))


def get_summary_text(fit, level=0.5):
    return " ".join(fit.summary(level).split())


def get_figure_text(fits, level=0.5):
    """Return the legend's entries and the footnote of `plots.curves`, on one line."""
    ax = plots.curves(fits, level, ax=Figure().subplots())
    texts = [*ax.get_legend().get_texts(), *ax.texts]
    return " ".join(" ".join(text.get_text() for text in texts).split())
