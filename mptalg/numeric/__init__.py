"""Models as arrays: rank, fitting, C_FIA and C_NML."""
