"""Write files atomically, replacing only those that `totals` wrote and no one has edited.

The digest of each file is kept beside it, as .NAME.sha256, so that the file stays importable.
"""

from pathlib import Path

from ...files import compute_digest, write_atomically
from .messages import format_section, raise_if_any


def write_outputs(outputs: dict[Path, bytes], input_paths: list[Path]) -> None:
    """Write every file in `outputs`, or raise a ValueError before writing any."""
    existing_paths = [path for path in outputs if path.exists()]
    raise_if_any(
        format_section(
            "These files are inputs, which are never overwritten. Give another --output:",
            (str(path) for path in existing_paths if any(map(path.samefile, input_paths))),
        )
    )
    raise_if_any(
        format_section(
            "`totals` did not write these files, or they have been edited since. Move or delete "
            "them, or give another --output or --feedback:",
            (str(path) for path in existing_paths if not _is_unedited_output(path.resolve())),
        ),
        format_section(
            "These paths must be directories, and are files:",
            sorted(
                {str(parent) for path in outputs for parent in path.parents if parent.is_file()}
            ),
        ),
    )
    for path, content in outputs.items():
        _write_with_digest(path.resolve(), content)


def _get_digest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _is_unedited_output(path: Path) -> bool:
    if not (path.is_file() and _get_digest_path(path).is_file()):
        return False
    return compute_digest(path.read_bytes()) in _get_digest_path(path).read_text().split()


def _write_with_digest(path: Path, content: bytes) -> None:
    """Record the old digest with the new, so that an interruption leaves a replaceable file."""
    versions = [content, path.read_bytes()] if path.exists() else [content]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(_get_digest_path(path), "\n".join(map(compute_digest, versions)))
    write_atomically(path, content)
