"""The maximum of the likelihood, and how well the data determine it."""
