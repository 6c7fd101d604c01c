"""The reference gives a default as its value, on the site and in the lab."""

import inspect
import pydoc
import re

from tests.helpers.browser import load_page
from tools.lab.pages import convert_page
from tools.paths import ROOT

DEFAULTS = """all => all.map(value => [
    value.closest('dt').id, value.parentNode.querySelector('.n').textContent, value.textContent
])"""


def test_each_default_on_the_site_is_the_real_one(page, site):
    load_page(page, site, "chapters/library.html")
    defaults = page.locator(".default_value").evaluate_all(DEFAULTS)
    assert ["evidencelab.counts.analyse", "mu_sd", "10.0"] in defaults
    for entry, name, displayed in defaults:
        real = inspect.signature(pydoc.locate(entry)).parameters[name].default
        assert displayed == repr(real), (entry, name)


def test_the_labs_copy_names_no_constant():
    text = convert_page("chapters/library.md", (ROOT / "chapters/library.md").read_text())
    signatures = "\n".join(re.findall(r"(?m)^`\w+\(.*\)`$", text))
    assert "mu_sd: float = 10.0" in signatures and "Shapes = (0.25, 5)" in signatures
    assert "mode: Tensor | float" in signatures
    assert not re.findall(r"= [\w.]*[A-Z]{2}\w*|Mock", signatures)
