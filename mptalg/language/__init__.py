"""The .mpt language: text, AST, checked program, values, and back to text."""
