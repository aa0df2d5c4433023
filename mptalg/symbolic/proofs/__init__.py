"""Certificates as plain data, and the checker that alone decides whether they hold."""
