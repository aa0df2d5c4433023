"""The operators on models, canonical forms and enumeration."""
