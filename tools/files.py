"""Digests and atomic writes. This imports only the standard library, for the installer's sake."""

import hashlib
import shutil
from pathlib import Path


def compute_digest(content: bytes | str, length: int | None = None) -> str:
    """Return the first `length` hexadecimal digits of the SHA-256 of `content`, or all of them."""
    return hashlib.sha256(_encode(content)).hexdigest()[:length]


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace the file in one step, so that an interruption can't leave half of it."""
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        temporary_path.write_bytes(_encode(content))
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _encode(content: bytes | str) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content
