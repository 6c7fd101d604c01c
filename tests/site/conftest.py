from contextlib import ExitStack
from functools import cache

import pytest

from tests.helpers.browser import load_page, open_phone_page


@pytest.fixture(scope="module")
def get_shared_page(browser, site):
    """Return a function that loads a page once per module, for tests that do not change it."""
    with ExitStack() as stack:

        @cache
        def get_page(pattern, color_scheme="light"):
            page = stack.enter_context(open_phone_page(browser))
            page.emulate_media(color_scheme=color_scheme)
            load_page(page, site, pattern)
            return page

        yield get_page
