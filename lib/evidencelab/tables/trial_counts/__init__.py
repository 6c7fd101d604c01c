"""Read tables of two-arm trials. The entry point is in `reader`."""
