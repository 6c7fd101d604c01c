"""The library behind *Weighing Evidence*. Its statistics are meant to be read.

The subjects are `bioassay`, `trial` (with `trial_pyro`), `counts` and `means`.
The library reference, chapters/library.md, says which of their files to read with each chapter.
"""

__version__ = "5.0.0"
