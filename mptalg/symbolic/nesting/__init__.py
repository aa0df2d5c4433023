"""The searches for proofs that one model is nested in another, or is not."""
