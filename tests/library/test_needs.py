"""An extra that is absent, or present and broken."""

import sys

import pytest

from evidencelab import needs


@pytest.fixture
def replace_extra(monkeypatch, tmp_path):
    """Put a module with this code in the extra's place. With no code, it is absent."""

    def replace(extra, code=None):
        monkeypatch.setitem(sys.modules, extra, None)
        if code:
            del sys.modules[extra]
            (tmp_path / f"{extra}.py").write_text(code)
            monkeypatch.syspath_prepend(tmp_path)
        needs.diagnose_import.cache_clear()

    yield replace
    needs.diagnose_import.cache_clear()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (None, "Pyro, which is not installed"),
        ("import sys; sys.script", "won't import (AttributeError: module 'sys' has no attribute"),
        ("import torch_of_old", "won't import (ModuleNotFoundError: No module named 'torch_of_old"),
        ("raise OSError('DLL load failed')", "won't import (OSError: DLL load failed)"),
    ],
)
def test_the_cause_and_a_remedy_are_given(replace_extra, capsys, code, cause):
    replace_extra("pyro", code)
    assert not needs.have("pyro")
    output = capsys.readouterr().out
    assert cause in output and '%pip install "evidencelab[pyro]"' in output
    with pytest.raises(ModuleNotFoundError) as error:
        needs.require("pyro")
    assert cause in str(error.value)


def test_colab_is_not_told_to_install_preliz(replace_extra, monkeypatch):
    replace_extra("preliz")
    assert "%pip install" in needs.get_advice("preliz")
    monkeypatch.setitem(sys.modules, "google.colab", sys)
    assert "pip" not in needs.get_advice("preliz") and "Numba" in needs.get_advice("preliz")


def test_an_unknown_extra_is_rejected():
    with pytest.raises(ValueError, match="extra must be .* got 'torch'"):
        needs.have("torch")
