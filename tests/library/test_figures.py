import re
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, get_data_path
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import special

from evidencelab import bioassay, counts, plots, sliders, tables
from evidencelab.plots import fonts

MARKUP_TEXT = r'$\oops$ <b>"x"</b>'


def test_heatmap_cells_are_centred_on_their_points():
    ax = plots.heatmap(np.arange(3.0), np.arange(2.0), np.ones((2, 3)), ax=Figure().subplots())
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 2.5), (-0.5, 1.5))


def test_users_text_is_not_read_as_maths():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    plots.observed(bioassay.DoseResponse(dose=[1], n=[2], y=[1], unit=MARKUP_TEXT), ax=left)
    plots.intervals({MARKUP_TEXT: [1, 2, 3]}, MARKUP_TEXT, ax=right)
    figure.draw_without_rendering()
    assert MARKUP_TEXT in left.get_xlabel()
    assert right.get_yticklabels()[0].get_text() == MARKUP_TEXT


def test_slider_escapes_text_and_shows_one_frame():
    plt.switch_backend("agg")

    def draw(value):
        plt.plot([0, value])
        return MARKUP_TEXT

    html = sliders.Slider(
        draw, [1, 2, 3], start=2, label=MARKUP_TEXT, alt=MARKUP_TEXT
    )._repr_html_()
    assert '"x"' not in html
    assert html.count("<img") == 1
    assert not plt.get_fignums()


def test_slider_rejects_a_start_outside_its_values():
    with pytest.raises(ValueError, match="start must be one of values, 1, 2, got 3"):
        sliders.Slider(str, [1, 2], start=3, label="", alt="")


WITH_CONTROLS = bioassay.DoseResponse(dose=[0, 1, 10, 100], n=[20, 10, 20, 40], y=[2, 3, 12, 38])


def get_band_edges(band, x):
    """The lower and the upper edge of a shaded band, at these of its own x values."""
    vertices = band.get_paths()[0].vertices
    heights = [vertices[vertices[:, 0] == at, 1] for at in x]
    return np.array([(height.min(), height.max()) for height in heights]).T


def get_interval_bars(ax):
    return [line for line in ax.lines if line.get_gid() == "bar"]


def test_observed_plots_the_proportion_that_responded():
    points, controls = plots.observed(WITH_CONTROLS, ax=Figure().subplots()).lines
    assert points.get_xydata().tolist() == [[0, 0.3], [1, 0.6], [2, 0.95]]
    assert list(controls.get_ydata()) == [0.1, 0.1]


@pytest.mark.parametrize("name", ["bda3", "budworm_male"])
def test_fitted_plots_the_mean_and_the_middle_95_percent(name):
    fit = bioassay.fit(bioassay.read_table(tables.example(name)), bioassay.FLAT)
    ax = plots.fitted(fit, ax=Figure().subplots())
    x, mean = ax.lines[-1].get_xydata()[::20].T
    p, mass = special.expit(fit.grid.x + np.outer(x, fit.grid.y)), fit.grid.mass
    assert mean == pytest.approx(p @ mass, abs=0.012)
    for edge, quantile in zip(get_band_edges(ax.collections[0], x), (0.025, 0.975), strict=True):
        assert (p < edge[:, None]) @ mass == pytest.approx(quantile, abs=0.01)


@pytest.mark.parametrize("falling", [False, True])
def test_fitted_curve_starts_from_the_background(falling):
    y = np.array([300, 300, 650, 1000])
    data = bioassay.DoseResponse(dose=[0, 1, 10, 100], n=[1000] * 4, y=1000 - y if falling else y)
    ax = plots.fitted(bioassay.fit(data, bioassay.weak_prior(data)), ax=Figure().subplots())
    ends = ax.lines[-1].get_ydata()[[0, -1]]
    assert ends == pytest.approx([0.7, 0] if falling else [0.3, 1], abs=0.01)


def test_curves_marks_each_groups_dose_on_a_log_axis():
    groups = bioassay.read_groups(tables.example("budworms"))
    fits = {name: bioassay.fit(data, bioassay.FLAT) for name, data in groups.items()}
    ax = plots.curves(fits, level=0.6, name="LC", ax=Figure().subplots())
    assert (ax.get_xscale(), ax.get_xlabel(), ax.get_title()) == (
        "log",
        "dose (µg)",
        "",
    )
    assert "LC60" in ax.get_legend().get_title().get_text()
    points = [line for line in ax.lines if len(line.get_xdata()) == 6]
    for fit, dots, bar, band in zip(
        fits.values(), points, get_interval_bars(ax), ax.collections, strict=True
    ):
        assert np.allclose(dots.get_data(), [fit.data.dose, fit.data.y / fit.data.n])
        assert bar.get_xdata() == pytest.approx(fit.lethal_dose(0.6)[::2])
        assert bar.get_ydata() == pytest.approx([0.6, 0.6], abs=0.01)
        # A bar and a band that hold the same proportion of the posterior end at the same doses.
        x = np.unique(band.get_paths()[0].vertices[:, 0])
        crossings = [np.interp(0.6, edge, x) for edge in get_band_edges(band, x)[::-1]]
        assert crossings == pytest.approx(bar.get_xdata(), rel=0.02)


def test_a_bar_stops_at_the_last_dose_tested():
    data = bioassay.read_groups(tables.example("budworms"))["female"]
    ax = plots.curves(bioassay.fit(data, bioassay.FLAT), level=0.8, ax=Figure().subplots())
    (bar,) = get_interval_bars(ax)
    assert bar.get_xdata()[1] == pytest.approx(32)
    assert ">" in [line.get_marker() for line in ax.lines]


def test_curves_marks_no_dose_that_was_not_estimated_and_keeps_names_as_text():
    data = bioassay.DoseResponse(dose=[1, 2], n=[9, 9], y=[4, 4], unit=MARKUP_TEXT)
    fit, figure = bioassay.fit(data, bioassay.weak_prior(data)), Figure()
    ax = plots.curves({MARKUP_TEXT: fit, "_b": fit}, name=MARKUP_TEXT, ax=figure.subplots())
    figure.draw_without_rendering()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [f"{MARKUP_TEXT}: not estimated", "_b: not estimated"]
    assert not get_interval_bars(ax)


def test_predictive_marks_the_doses_that_the_replicates_miss():
    data = bioassay.read_table(tables.example("temephos"))
    ax = plots.predictive(bioassay.fit(data, bioassay.weak_prior(data)), ax=Figure().subplots())
    inside, outside = ax.lines
    doses = [label.get_text() for label in ax.get_xticklabels()]
    assert doses[:3] == ["0", "0.0007", "0.001"] and len(doses) == 8
    assert [2, 61 / 200] in outside.get_xydata().tolist()
    assert set(outside.get_xdata()) <= {1, 2}  # the lowest dose is on its interval's end
    bars = np.array(ax.collections[0].get_segments())[inside.get_xdata(), :, 1]
    assert np.all((bars[:, 0] <= inside.get_ydata()) & (inside.get_ydata() <= bars[:, 1]))


def test_predictive_bars_are_binomial_where_the_curve_is_known():
    data = bioassay.DoseResponse(dose=[1, 3, 9], n=[10**6, 100, 10**6], y=[10**5, 50, 9 * 10**5])
    ax = plots.predictive(bioassay.fit(data, bioassay.FLAT), ax=Figure().subplots())
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx([0.4, 0.6], abs=0.011)


def test_forest_shows_each_trial_alone_and_pooled():
    trials = counts.read_table(tables.example("catheters"))
    pooled = counts.pool(trials)
    ax = plots.forest(pooled, ax=Figure().subplots())
    own, shrunk, overall = (np.array(bars.get_segments())[..., 0] for bars in ax.collections)
    fishers = [t.odds_ratio[::2] for t in pooled.observed.values() if not t.is_empty]
    assert own == pytest.approx(np.clip(fishers, *ax.get_xlim()))
    assert shrunk == pytest.approx(np.array(list(pooled.trials.values()))[:, ::2])
    assert overall == pytest.approx(np.array([pooled.odds_ratio, pooled.next_trial])[:, ::2])
    names = [" ".join(label.get_text().split()) for label in ax.get_yticklabels()]
    assert names == [*trials, "typical trial", "new trial"]
    written = [text.get_text() for text in ax.texts]
    assert "0/116 treated, 3/117 controls" in written and ax.get_xlabel() == "odds ratio"
    figures = [re.findall(r"[\d.]+|∞", text) for text in written if " to " in text]
    middles_first = np.array([[float(f.replace("∞", "inf")) for f in row] for row in figures])
    own = [t.odds_ratio for t in pooled.observed.values() if not t.is_empty]
    expected = np.array([*own, *pooled.trials.values(), pooled.odds_ratio, pooled.next_trial])
    assert middles_first == pytest.approx(expected[:, [1, 0, 2]], rel=0.05)


def test_forest_font_size_is_legible_at_phone_width():
    figure = plots.forest(counts.pool(counts.read_table(tables.example("bcg")))).figure
    pixels_per_point = 330 / (72 * figure.get_figwidth())
    assert min(text.get_fontsize() for text in figure.axes[0].texts) * pixels_per_point > 9
    plt.close(figure)


def test_funnel_shows_each_trial_that_has_events():
    trials = counts.read_table(tables.example("catheters"))
    pooled = counts.pool(trials)
    common, typical, points = plots.funnel(pooled, ax=Figure().subplots()).lines
    assert len(points.get_xydata()) == len(trials) - 1
    error = np.sqrt(1 / 0.5 + 1 / 116.5 + 1 / 3.5 + 1 / 114.5)
    assert points.get_xydata()[0] == pytest.approx([0.5 * 114.5 / (116.5 * 3.5), error])
    assert (common.get_xdata()[0], typical.get_xdata()[0]) == (
        pooled.common[1],
        pooled.odds_ratio[1],
    )


LONG_NAME = "The Second International Collaborative Study of Something " * 2 + MARKUP_TEXT


def fit_with_long_names(tmp_path):
    (path := tmp_path / f"{'a_long_name_' * 9}.csv").write_text("dose,n,y\n1,9,1\n2,9,5\n4,9,8\n")
    data = bioassay.read_table(path)
    data.unit = LONG_NAME
    return bioassay.fit(data, bioassay.FLAT)


@pytest.mark.parametrize("figure", ["forest", "intervals", "curves", "fitted", "predictive"])
def test_long_names_stay_within_the_figure(tmp_path, figure):
    plt.close("all")
    trial_counts = {
        "events_treated": 3,
        "n_treated": 10**6,
        "events_control": 9,
        "n_control": 10**6,
    }
    fit = fit_with_long_names(tmp_path)
    arguments = {
        "forest": lambda: [counts.pool({LONG_NAME: trial_counts, 7: trial_counts})],
        "intervals": lambda: [{LONG_NAME: [1, 2, 3]}, LONG_NAME],
        "curves": lambda: [{LONG_NAME: fit, "b": fit}],
    }
    drawn = getattr(plots, figure)(*arguments.get(figure, lambda: [fit])()).figure
    drawn.draw_without_rendering()
    used, page = drawn.get_tightbbox(), drawn.bbox_inches.padded(0.03)
    assert page.contains(*used.min) and page.contains(*used.max)
    plt.close("all")


HAN, HANGUL = "対照群", "대조군"


def write_font(path, characters):
    """A font that draws each of these letters as a triangle, one em wide."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)


@pytest.fixture
def font_directory(tmp_path, monkeypatch):
    """The machine's only font directory. Matplotlib's list, as if older, has none of them."""
    manager, directory = font_manager.fontManager, tmp_path / "fonts"
    directory.mkdir()
    (directory / "Damaged.ttf").write_text("not a font")
    write_font(directory / "Boxes.ttf", HAN + HANGUL + fonts.UNASSIGNED_CHARACTER)
    own = [font for font in manager.ttflist if font.fname.startswith(get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: list(map(str, directory.iterdir()))
    )
    fonts._find_families.cache_clear()
    with plt.rc_context():
        yield directory
    fonts._find_families.cache_clear()
    manager._findfont_cached.cache_clear()
    plt.close("all")


def generate_figures(name):
    """Every figure that shows a user's text."""
    table = {
        "dose": [1, 2, 4] * 2,
        "n": [9] * 6,
        "y": [1, 5, 8] * 2,
        "strain": [*"aaa", *[name] * 3],
    }
    data = bioassay.read_groups(table)[name]
    data.unit = name
    fit = bioassay.fit(data, bioassay.FLAT)
    trial_counts = {"events_treated": 3, "n_treated": 50, "events_control": 9, "n_control": 50}
    calls = [
        (plots.observed, data),
        (plots.fitted, fit),
        (plots.predictive, fit),
        (plots.curves, {name: fit, "a": fit}),
        (plots.forest, counts.pool({name: trial_counts, "a": trial_counts})),
        (plots.intervals, {name: [1, 2, 3]}, name),
        (plots.draws, [1], [2], name[:9]),
        (plots.heatmap, np.arange(2.0), np.arange(2.0), np.ones((2, 2)), name[:9]),
    ]
    for draw, *arguments in calls:
        plt.close("all")
        yield draw(*arguments).figure


def get_font_families(figure):
    return {family for text in figure.findobj(Text) for family in text.get_fontfamily()}


@pytest.mark.parametrize("styled", [False, True])
def test_names_are_drawn_in_the_fonts_that_have_them(font_directory, styled):
    write_font(font_directory / "Han.ttf", HAN)
    write_font(font_directory / "Hangul.ttf", HANGUL)
    if styled:
        plots.use_style()
    for figure in generate_figures((HAN + HANGUL) * 7):
        with warnings.catch_warnings(action="error"):
            figure.draw_without_rendering()
        assert get_font_families(figure) == {"sans-serif", "Han", "Hangul"}
        used, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.03)
        assert page.contains(*used.min) and page.contains(*used.max)
    assert plt.rcParams["font.family"] == ["sans-serif"]


@pytest.mark.parametrize("name", ["Müller µg Жуков", HANGUL])
def test_fonts_are_unchanged_where_none_is_needed_or_installed(font_directory, caplog, name):
    write_font(font_directory / "Han.ttf", HAN + "üµЖ")
    assert all(get_font_families(figure) == {"sans-serif"} for figure in generate_figures(name))
    assert not caplog.records


def test_band_plots_what_it_is_given():
    ax = plots.band([1, 2], [0, 1], [2, 3], [5, 7], ax=Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[1, 2], [2, 3]]
    assert get_band_edges(ax.collections[0], [1, 2]).tolist() == [[0, 1], [5, 7]]


def test_heatmap_and_draws_have_beta_on_the_y_axis():
    left, right = Figure().subplots(1, 2)
    table = np.arange(6.0).reshape(2, 3)
    plots.heatmap(np.arange(3.0), np.arange(2.0), table, ax=left)
    assert np.array_equal(left.collections[0].get_array(), table)
    plots.draws([1, 2], [30, 40], ax=right)
    assert right.collections[0].get_offsets().tolist() == [[1, 30], [2, 40]]
    assert (left.get_ylabel(), right.get_ylabel()) == (plots.BETA, plots.BETA)


def test_intervals_are_aligned_with_their_labels():
    ax = plots.intervals({"first": [1, 2, 4], "second": [5, 7, 8]}, "x", ax=Figure().subplots())
    bars = [segment.tolist() for segment in ax.collections[0].get_segments()]
    assert bars == [[[1, 0], [4, 0]], [[5, 1], [8, 1]]]
    assert ax.lines[0].get_xydata().tolist() == [[2, 0], [7, 1]]
    labels = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    assert labels == {"first": 0, "second": 1}
    assert ax.yaxis_inverted()


def test_bayes_factor_axis_shades_under_3_to_1_and_labels_fractions():
    ax = plots.bayes_factor_axis([0.1, 1, 10], ax=Figure().subplots())
    (shade,) = ax.patches
    vertices = shade.get_patch_transform().transform(shade.get_path().vertices)
    assert [vertices[:, 1].min(), vertices[:, 1].max()] == pytest.approx([1 / 3, 3])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1/10", "1", "10"]


def test_rows_of_numbers_are_a_table():
    table = plots.table({"arm": "", "died": ".0%"}, [("drug", 0.02), ("none", 0.4)])
    assert str(table) == "arm   died\ndrug    2%\nnone   40%"
    assert "<tr><td>none</td><td>40%</td></tr>" in table._repr_html_()
