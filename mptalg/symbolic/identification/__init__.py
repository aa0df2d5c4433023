"""The searches for proofs that a model is not identified, and where it ceases to be."""
