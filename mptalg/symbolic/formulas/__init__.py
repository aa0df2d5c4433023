"""The searches for a model's formulas: its inverse, predictions and information."""
