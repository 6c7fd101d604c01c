"""Read dose-response tables. The entry point is in `reader`."""
