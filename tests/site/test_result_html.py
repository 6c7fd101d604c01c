"""The HTML representation of results, compared with their plain text."""

import pytest

from evidencelab import bioassay, counts, plots
from tests.helpers.browser import open_phone_page

MARKUP_LABEL = "<b>wild</b> & <img src=x> $1$"


@pytest.fixture(scope="module")
def results():
    columns = {
        "strain": [MARKUP_LABEL] * 3 + ["lab"] * 3,
        "dose (<i>mg</i>)": [1, 2, 4] * 2,
        "n": [20] * 6,
        "dead": [2, 9, 18, 5, 14, 19],
    }
    groups = bioassay.read_groups(columns)
    fits = {name: bioassay.fit(data, bioassay.FLAT) for name, data in groups.items()}
    arms = {"events_treated": [1], "n_treated": [9], "events_control": [3], "n_control": [9]}
    trials = counts.read_table({"trial": [MARKUP_LABEL], **arms})
    table = plots.table({MARKUP_LABEL: "", "p": plots.percent}, [(MARKUP_LABEL, 0.25)])
    return [groups, fits[MARKUP_LABEL], bioassay.compare(fits), trials, table]


def test_html_matches_str_and_escapes_labels(browser, results):
    with open_phone_page(browser) as page:
        for result in results:
            page.set_content(result._repr_html_())
            rendered_text = page.locator(".result").inner_text()
            assert MARKUP_LABEL in rendered_text and page.locator("b, i, img").count() == 0
            printed_words = [word for word in str(result).split() if word != "-"]
            assert [word for word in rendered_text.split() if word != "-"] == printed_words
