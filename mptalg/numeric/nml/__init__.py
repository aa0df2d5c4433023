"""C_NML, exact and estimated."""
