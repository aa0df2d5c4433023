"""Other tools' model files, and data tables."""
