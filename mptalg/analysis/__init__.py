"""Questions about models: equivalence, reduction, comparison, resampling, surveys."""
