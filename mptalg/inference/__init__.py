"""Questions about data: fits, tests, comparison, resampling, power and search."""
