"""The Fisher volume behind C_FIA."""
