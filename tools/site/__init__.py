"""`python run.py book`: the website, and the Sphinx extensions that it uses."""
