"""Exact answers: rank, inverses, and the proofs that rest on them."""
