"""Model files, of mptalg and of other tools."""
