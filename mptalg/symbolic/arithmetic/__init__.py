"""Budgeted exact arithmetic: polynomials, their zeros and signs, and linear algebra."""
