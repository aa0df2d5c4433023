"""The formulas of a model as text, JSON, Markdown and LaTeX."""
