"""`python run.py benchmark`. chapters/benchmark.md has the results."""
