"""Signatures for the library's reference, on the site and in the lab."""

import inspect
from annotationlib import Format
from typing import Any


def format_parameters(function: Any) -> str:
    """Return "(x: Array, sd: float = 10.0)": annotations as written, and defaults as values."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "self"]
    return inspect.Signature(parameters).format(quote_annotation_strings=False)
