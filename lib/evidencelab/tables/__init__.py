"""Read a user's table into validated columns. An ambiguous table raises `TableError`.

1. A row of counts is excluded only if it is the total or mean of other rows, or on request.
2. A header is recognised only if all of it matches. Events and non-events must sum to the size.
3. Any other column that varies within one dose must be explained by its header or by an option.
4. A blank label is filled down only where each label is written once, above its block.
5. An error names every row or column concerned, and suggests only what the headers support.

`sources` and `workbook` turn a file into rows of text, and `header_detection` locates the table.
`dose_response` reads doses and responses, and `trial_counts` reads two arms' counts.
"""

from .._provenance import Source, TableSource
from .datasets import DATA, example
from .errors import TableError

__all__ = ["DATA", "Source", "TableError", "TableSource", "example"]
