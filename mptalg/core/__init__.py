"""Trees, models, constraints and exact probabilities. Knows no syntax."""
