"""The public model and the functions that take paths or text."""
