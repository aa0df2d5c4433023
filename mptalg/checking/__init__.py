"""The propositions as named predicates, claims, and generators of trees."""
