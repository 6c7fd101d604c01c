"""One module for each exercise. Its `STEPS` lists a check for each step, in order."""
