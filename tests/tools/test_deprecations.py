"""A DeprecationWarning from the project's own code is an error in the tests."""

import subprocess
import sys
import warnings

import pytest


@pytest.mark.parametrize("module", ["evidencelab.grid", "tools.paths"])
def test_own_deprecation_is_an_error_here_and_in_subprocesses(module):
    with pytest.raises(DeprecationWarning):
        warnings.warn_explicit("old", DeprecationWarning, "file.py", 1, module)
    code = f"import warnings; warnings.warn_explicit('old', DeprecationWarning, '', 1, {module!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and "DeprecationWarning: old" in done.stderr
