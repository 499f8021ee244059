"""How measurements scatter about a law: likelihoods, losses and rounding."""
