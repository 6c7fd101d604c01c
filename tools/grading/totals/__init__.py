"""`python run.py totals`: from a term's marks file to one total for each student."""
