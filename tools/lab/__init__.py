"""`python run.py lab`: a student's own copies of the book, in JupyterLab."""
