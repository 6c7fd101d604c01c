"""The built site's search, with no network."""

import re
from urllib.parse import quote

import pytest

from tests.helpers.browser import expect, open_phone_page
from tests.helpers.sweeps import sweep

QUERIES_BY_FIRST_RESULT = {
    "chapters/01_": ["3.6", "demo 3.6", "demo3_6", "LD50", "BDA3 section 3.7", "log odds"],
    "chapters/02_": ["3.11", "exercise 3.11", "BDA3 Ex. 3.11", "underflow"],
    "chapters/04_": ["LC50", "ec50", "TCID50", "overdispersed", "separation"],
    "chapters/05_": ["Bayes factor", "what is a bayes factor", "Bayes factors", "plate"]
    + ["evidence of no effect"],
    "chapters/06_": ["sufficient statistics", "chapter 6", "float32"],
    "chapters/07_": ["power", "statistical power", "sample size", "optional stopping"],
    "chapters/08_": ["calculator", "no clear direction", "dexamethasone"],
    "chapters/09_": ["equivalence test", "noninferiority", "margin"],
    "chapters/10_": ["meta analysis", "R-hat", "non-centered", "reparameterization"],
    "chapters/library": ["analyze", "analyse", "means.analyze", "normalize", "weak_prior"],
    "exercises/03_": ["exercise 3"],
    "solutions/10_": ["solution 10"],
}
RUN_QUERY = """query => {
    Search.output.replaceChildren();
    Search.query(query);
    return [...Search.output.querySelectorAll("a")].map(link => link.getAttribute("href"));
}"""


def load_search_page(page, site, query):
    page.goto(f"{(site / 'search.html').as_uri()}?q={quote(query)}")
    page.get_by_text("Search Results", exact=True).wait_for(state="attached")
    links = page.locator("#search-results li a")
    return links.evaluate_all("all => all.map(a => a.getAttribute('href'))")


@pytest.fixture(scope="module")
def search_page(browser, site):
    """One search page, shared by the tests that only run queries."""
    with open_phone_page(browser) as page:
        load_search_page(page, site, "LD50")
        yield page


@pytest.mark.parametrize(
    ("query", "expected_urls"),
    [
        ("exercise 3.11", ["exercises/02_", "solutions/02_"]),
        ("posterior predictive", ["#check-it-again"]),
        ("complete separation", ["#deaths-that-would", "glossary.html#complete-separation"]),
        ("LC 50", ["#say-no-more", "glossary.html#lethal-dose"]),
        ("credible intervals", ["#the-ld50", "glossary.html#posterior-interval"]),
    ],
)
def test_expected_sections_rank_in_top_three(search_page, query, expected_urls):
    first_three = " ".join(search_page.evaluate(RUN_QUERY, query)[:3])
    assert all(expected_url in first_three for expected_url in expected_urls)


def test_expected_page_ranks_first(search_page):
    for expected_url, queries in QUERIES_BY_FIRST_RESULT.items():
        for query in queries:
            assert expected_url in search_page.evaluate(RUN_QUERY, query)[0], query


@pytest.mark.release
def test_result_has_excerpt_and_links_to_definition(page, site):
    links = load_search_page(page, site, "sufficient statistics")
    assert len(set(links)) == len(links) > 3
    excerpts = page.locator("#search-results li .context").all_inner_texts()
    assert len(excerpts) == len(links) and "sufficient statistic" in excerpts[0]
    assert max(map(len, excerpts)) < 300
    page.locator("#search-results li a").first.click()
    expect(page.locator("section:target strong", has_text="sufficient statistic")).to_be_visible()


INFORMAL_QUERIES = {
    "01_": ["sampling from the grid", "marginal distribution", "marginal", "liklihood"],
    "02_": ["prior", "how to choose a prior", "Bayes theorem", "prior sensitivity"],
    "03_": ["grid too coarse", "Gaussian approximation", "Jacobian", "tail probability"],
    "04_": ["does the model fit", "compare two LD50s", "overdisp", "replicates on other days"],
    "08_real_trials.html#your-turn": ["calculator"],
    "setup": ["how to install", "ModuleNotFoundError"],
}


def test_informal_queries_rank_chapters_above_reference(search_page):
    for expected_url, queries in INFORMAL_QUERIES.items():
        for query in queries:
            first_three = search_page.evaluate(RUN_QUERY, query)[:3]
            assert any(expected_url in url for url in first_three), query
            assert not any("library" in url for url in first_three), query
    first_three = search_page.evaluate(RUN_QUERY, "marginal")[:3]
    assert "margin" not in re.findall(r"\w+", " ".join(first_three))


def test_function_ranks_above_class(search_page):
    first, second, *_ = search_page.evaluate(RUN_QUERY, "fit")
    assert first.endswith("bioassay.fit") and second.endswith("bioassay.Fit")


def test_typo_is_corrected_and_reported(search_page):
    expected = search_page.evaluate(RUN_QUERY, "posterior mode")
    assert search_page.evaluate(RUN_QUERY, "postreior mode") == expected
    search_page.evaluate(RUN_QUERY, "postreior")
    expect(search_page.get_by_text('"postreior" was read as "posterior"')).to_be_visible()


def test_index_has_no_answers_or_raw_tex(search_page):
    for section in search_page.evaluate("SECTIONS"):
        assert not re.search(
            r"(?<!venv)(?<!Scripts)\\|\bfrac\b|\bsqrt[^(]|Four marks", section["text"]
        ), section["url"]
        if section["url"].startswith("solutions/"):
            assert not section["text"] + section["code"] and "#" not in section["url"]


@pytest.mark.parametrize("query", sweep(["<img src=x>", "zebra", "the", "99.99"]))
def test_empty_search_links_to_glossary(page, site, query):
    assert load_search_page(page, site, query) == []
    page.locator("#search-results").get_by_role("link", name="glossary").click()
    assert page.url.endswith("chapters/glossary.html")


@pytest.mark.release
def test_search_box_stays_in_desktop_viewport(page, site):
    page.set_viewport_size({"width": 1280, "height": 600})
    page.goto((site / "chapters/bibliography.html").as_uri())
    page.locator(".bd-sidebar-primary").evaluate("bar => bar.scrollTop = bar.scrollHeight")
    page.locator("footer").last.scroll_into_view_if_needed()
    expect(page.locator(".bd-sidebar-primary .search-button-field")).to_be_in_viewport(ratio=1)
