"""The optional extras, which are too large to require, and how to install them."""

import sys
from functools import cache
from importlib import import_module

EXTRAS = {"pyro": "Pyro", "preliz": "PreliZ", "arviz": "ArviZ"}


def have(extra: str) -> bool:
    """Return whether an extra imports. If it does not, print why and what to install.

    Parameters
    ----------
    extra : {"pyro", "preliz", "arviz"}
        The name of the extra.

    Returns
    -------
    bool
        True if it imports.

    Raises
    ------
    ValueError
        If `extra` is not one of the three.

    Examples
    --------
    >>> if needs.have("pyro"):
    ...     import pyro
    """
    if message := get_advice(extra):
        print(message)
    return not message


def require(extra: str) -> None:
    """Raise an error that says what to install, unless an extra imports.

    Parameters
    ----------
    extra : {"pyro", "preliz", "arviz"}
        The name of the extra.

    Raises
    ------
    ModuleNotFoundError
        If it is not installed, or fails to import.

    Examples
    --------
    >>> needs.require("pyro")
    """
    if message := get_advice(extra):
        raise ModuleNotFoundError(message)


def get_advice(extra: str) -> str:
    """Return the message for a missing extra, or "" if it imports."""
    if not (reason := diagnose_import(extra)):
        return ""
    if extra == "preliz" and "google.colab" in sys.modules:
        return (
            f"This needs {reason}. Installing it would replace Colab's own Numba and PyTensor, so "
            "read this cell's output on the book's website. The rest runs without it."
        )
    return (
        f"This needs {reason}. For versions that work together, run this in a new cell:\n"
        f'    %pip install "evidencelab[{extra}]"\n'
        "Then restart the kernel. The Set-up page has other routes, such as Colab."
    )


@cache  # a second import would find a partly initialised module, and hide the first error
def diagnose_import(extra: str) -> str:
    """Return the extra's name and why it can't be imported, or "" if it can."""
    if extra not in EXTRAS:
        raise ValueError(f'extra must be "pyro", "preliz" or "arviz", got {extra!r}.')
    name = EXTRAS[extra]
    try:
        import_module(extra)
    except Exception as error:  # a version that doesn't fit can raise anything
        if isinstance(error, ModuleNotFoundError) and error.name == extra:
            return f"{name}, which is not installed"
        return f"{name}, which is installed but won't import ({type(error).__name__}: {error})"
    return ""
