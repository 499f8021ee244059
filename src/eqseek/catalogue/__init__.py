"""The standard models of the handbooks: their forms, their priors, their starts and their names."""
