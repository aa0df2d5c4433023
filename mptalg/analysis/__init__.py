"""Questions about models: identification, nesting, complexity and surveys."""
