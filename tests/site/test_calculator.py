"""Chapter 8's calculator, compared with the library."""

import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidencelab import counts, plots
from tests.helpers import reference
from tests.helpers.browser import FIND_OVERFLOW, expect, load_page, open_phone_page
from tests.helpers.sweeps import sweep

FIELD_NAMES = ("events_treated", "n_treated", "events_control", "n_control", "worthwhile")
EDGE_CASES = [
    (0, 1, 0, 1, 0.9),
    (0, 1000, 0, 10_000, 0.9),
    (30, 30_000, 2, 10_000, 1.2),
    (8, 18_198, 162, 18_325, 0.5),
    (0, 10**6, 10**6, 10**6, 0.9),
    (10**6, 10**6, 10**6, 10**6, 0.99),
    (2103, 29_039, 2216, 29_011, 1.1),
    (1877, 26_722, 2000, 26_732, 0.9),
    (10**8, 10**9, 10**8, 10**9, 0.9),
]
EDGE_CASE_TRIALS = [dict(zip(FIELD_NAMES, row, strict=True)) for row in EDGE_CASES]


@pytest.fixture(scope="module")
def page(browser, site):
    """One page for all these tests, since the chapter is slow to open."""
    with open_phone_page(browser) as page:
        load_page(page, site, "chapters/08_*")
        yield page


@pytest.fixture
def calculator(page):
    """The calculator, reset after the test."""
    yield page.locator("#calculator")
    page.locator("#calculator form").evaluate("form => form.reset()")


def get_expected_notes(result):
    """Return the library's notes, less the advice on `estimate_sd`, which the calculator lacks."""
    return [note.removesuffix(" Widen estimate_sd.") for note in result.notes]


def assert_matches_library(page, trial):
    trial = {"effect_sd": 1} | trial
    actual, expected = page.evaluate("t => analyseTrial(t)", trial), counts.analyse(**trial)
    assert actual["verdict"] == list(expected._verdict), trial
    assert actual["notes"] == get_expected_notes(expected), trial
    assert actual["prob_fewer"] == pytest.approx(expected.prob_fewer_events, abs=3e-4), trial
    if "worthwhile" in trial:
        probability_below = expected._cdf(np.log(trial["worthwhile"]))
        assert actual["prob_below_worthwhile"] == pytest.approx(probability_below, abs=3e-4), trial
    logs = np.array([expected.log_bf10, expected.log_bf_fewer, expected.log_bf_more])
    tolerance = np.where(logs > logs[0] - 8, 1e-3, 0.02)  # for a direction with negligible mass
    errors = np.abs(actual["log_bayes_factors"] - logs)
    assert np.all(errors < tolerance + 1e-4 * np.abs(logs)), trial
    logs = np.log(expected.odds_ratio)
    tolerance = 5e-4 * max(1, np.ptp(logs) / 4)  # larger for a very wide interval
    assert np.log(actual["odds_ratio"]) == pytest.approx(logs, abs=tolerance), trial
    assert actual["observed"] == pytest.approx(expected.observed.odds_ratio, 1e-6, nan_ok=True)


def fill_form(calculator, **values):
    """Set every field in `values`, with a single input event."""
    *others, (last, text) = values.items()
    for name, value in others:
        calculator.locator(f"[name={name}]").evaluate("(box, text) => box.value = text", value)
    calculator.locator(f"[name={last}]").fill(str(text))


@pytest.mark.release
def test_reference_trials_match_library(page):
    for case in reference.COUNTS:
        assert_matches_library(page, {name: case[name] for name in FIELD_NAMES[:4]})
    for case, worthwhile in product(reference.COUNTS_DEFAULT, (0.9, 1.5)):
        assert_matches_library(
            page, {name: case[name] for name in FIELD_NAMES[:4]} | {"worthwhile": worthwhile}
        )


@pytest.mark.release
def test_edge_case_trials_match_library(page):
    for trial in EDGE_CASE_TRIALS:
        assert_matches_library(page, trial)


@st.composite
def draw_trial(draw):
    trial = {}
    for arm in ("treated", "control"):
        patient_count = int(10 ** draw(st.floats(0, 6)))
        trial[f"n_{arm}"] = patient_count
        trial[f"events_{arm}"] = draw(st.integers(0, patient_count))
    trial["worthwhile"] = draw(st.floats(0.5, 0.999) | st.floats(1.001, 1.5))
    trial["effect_sd"] = 10 ** draw(st.floats(-1.5, 0.5))
    return trial


@pytest.mark.release
@settings(max_examples=20)
@given(trial=draw_trial())
def test_generated_trials_match_library(page, trial):
    assert_matches_library(page, trial)


@pytest.mark.parametrize("trial", sweep(EDGE_CASE_TRIALS, EDGE_CASE_TRIALS[2:4]))
def test_displayed_result_matches_library(page, calculator, trial):
    trial = trial.copy()
    expected, worthwhile = counts.analyse(**trial), trial.pop("worthwhile")
    event, change = "good" if worthwhile > 1 else "bad", f"{100 * abs(worthwhile - 1):.4g}"
    fill_form(calculator, **trial, event=event, change=change)
    expect(calculator.get_by_role("status")).to_have_text(str(expected).split(";")[0])
    expect(calculator).to_contain_text(f"events): {plots.percent(expected.prob_benefit)}")
    expect(calculator).to_contain_text(f"large: {plots.percent(1 - expected.prob_not_worthwhile)}")
    expect(calculator).to_contain_text(f"the event is {event}, and")
    expect(calculator).to_contain_text(f"of {change}% in its odds")
    notes = calculator.locator(".conflict").all_inner_texts()
    assert notes == get_expected_notes(expected)
    assert "NaN" not in calculator.inner_html() and calculator.get_by_role("img").is_visible()
    assert page.evaluate(FIND_OVERFLOW, "#calculator *:not(input, select, svg *)") == []


@pytest.mark.parametrize(
    ("cell_counts", "phrase"),
    [
        ((0, 391, 9, 1173), "interval includes 1"),
        ((1, 1, 0, 40), "interval excludes 1"),
        ((0, 10**6, 10**6, 10**6), "conflict"),
    ],
)
def test_fisher_notes_match_library(calculator, cell_counts, phrase):
    trial = dict(zip(FIELD_NAMES[:4], cell_counts, strict=True))
    (note,) = get_expected_notes(counts.analyse(**trial))
    assert phrase in note
    fill_form(calculator, **trial)
    expect(calculator.locator(".conflict")).to_have_text([note])


def test_benefit_of_uncertain_size_is_called_a_benefit(calculator):
    nlst = dict(zip(FIELD_NAMES[:4], (1877, 26_722, 2000, 26_732), strict=True))
    fill_form(calculator, **nlst, event="bad", change="10")
    expect(calculator.get_by_role("status")).to_have_text(
        "Verdict: evidence of fewer events, a benefit, though perhaps too small to matter"
    )


@pytest.mark.release
def test_keyboard_input_accepts_number_separators(page, calculator):
    calculator.get_by_label("Events among the treated").focus()
    for text in ("2,216", "29 011", " 2103", "29,039", "Bad", "10,0 %", "2.718"):
        page.keyboard.press("Control+a")
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    expect(calculator).to_contain_text("Any effect: 6.0 to 1 for no effect")
    expect(calculator).to_contain_text("ratio: 1.06 (95% posterior interval 0.996 to 1.13)")
    expect(calculator).to_contain_text("counts alone: 1.06 (95% confidence interval 0.995 to 1.13)")
    expect(calculator).to_contain_text("7.64% of the treated had the event, and 7.24% of the")
    expect(calculator).to_contain_text("from 0.44% lower to 13% higher")
    expect(calculator).to_contain_text("from 7.24% to 6.57%")


def test_optional_results_require_their_inputs(calculator):
    fill_form(calculator, events_treated=47, n_treated=100, events_control=62, n_control=100)
    expect(calculator.get_by_role("status")).to_have_text("Verdict: evidence of fewer events")
    assert not re.search("benefit|to 1 for|too small", calculator.locator(".details").inner_text())
    calculator.get_by_label("bad or good").select_option("good")
    expect(calculator).to_contain_text("any benefit (more events): 1.7%")
    fill_form(calculator, expected="0.8")
    expect(calculator).to_contain_text("between 0.8 and 1.25")
    expect(calculator.get_by_role("status")).to_have_text("Verdict: evidence of fewer events")


@pytest.mark.release
def test_inputs_persist_across_reloads_until_reset(browser, site):
    with open_phone_page(browser) as page:
        load_page(page, site, "chapters/08_*")
        calculator, verdict = page.locator("#calculator"), page.locator("#calculator-verdict")
        expect(calculator).to_contain_text("Solidarity")
        fill_form(page, events_treated="200", event="bad", change="10")
        page.reload()
        expect(verdict).to_contain_text("fewer events, a benefit large enough")
        expect(calculator).not_to_contain_text("Solidarity")
        calculator.get_by_role("button", name="Reset").click()
        for _ in range(2):
            expect(verdict).to_have_text("Verdict: no clear direction")
            expect(calculator).to_contain_text("Solidarity")
            page.reload()


def test_analysis_does_not_block_main_thread(calculator):
    """The input handler returns before the result is ready, and the latest input is used."""
    huge = dict(zip(FIELD_NAMES, (4 * 10**8, 10**9, 5 * 10**8, 10**9), strict=False))
    fill_form(calculator, **huge)
    immediate_status = calculator.evaluate("""container => {
        container.querySelector("form").dispatchEvent(new Event("input"));
        return container.querySelector("[role=status]").textContent;
    }""")
    assert immediate_status == "Working…"
    fill_form(calculator, events_treated=30, n_treated=90, events_control=3, n_control=90)
    expect(calculator.get_by_role("status")).to_have_text("Verdict: evidence of more events")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    sweep(
        [
            (
                "events_treated",
                "3000",
                "Events among the treated: give a whole number from 0 to 2,743",
            ),
            ("events_control", "-1", "Events among the controls"),
            ("events_control", "11%", "Events among the controls"),
            ("events_control", "", "Events among the controls"),
            ("n_treated", "26.722", "for 26,722, use a comma as the separator"),
            ("n_control", "0", "Control patients"),
            ("n_control", "2000000000", "1,000,000,000"),
            ("change", "100", "from 0.1 to 99.9"),
            ("change", "ten", "give a percentage"),
            ("expected", "1", "other than 1"),
            ("expected", "-0.22", "Odds ratio expected"),
            ("expected", "<b>", "Odds ratio expected"),
        ]
    ),
)
def test_invalid_input_is_reported_and_clears_result(calculator, name, text, message):
    initial_value = calculator.locator(f"[name={name}]").input_value()
    fill_form(calculator, event="bad", **{name: text})
    expect(calculator.get_by_role("status")).to_contain_text(message)
    assert calculator.locator("[aria-invalid]").get_attribute("name") == name
    assert "interval" not in calculator.inner_text()
    fill_form(calculator, **{name: initial_value})
    expect(calculator).to_contain_text("interval 0.826 to 1.16")


def test_change_requires_event_direction(calculator):
    fill_form(calculator, change="10")
    expect(calculator.get_by_role("status")).to_contain_text("bad or good: choose one")
