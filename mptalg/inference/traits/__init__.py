"""The latent-trait model of Klauer (2010), sampled with NUTS."""
