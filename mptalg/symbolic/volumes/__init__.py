"""Fisher volumes in closed form, and the propositions that split a design."""
