"""The exception that the table readers raise."""

import textwrap


class TableError(ValueError):
    """A table is invalid or ambiguous. A notebook shows the message without a traceback.

    This is a subclass of `ValueError`.

    Examples
    --------
    >>> path = tables.example("budworms")  # it has two groups
    >>> try:
    ...     bioassay.read_table(path)
    ... except tables.TableError as error:
    ...     print("read_groups" in str(error))
    True
    """

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython displays instead of a traceback."""
        first_line, *other_lines = str(self).splitlines()
        return [*textwrap.wrap(first_line, 76), *other_lines]
