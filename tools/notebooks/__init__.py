"""Running the notebooks, storing their outputs, and generating the exercises."""
