"""Second stage: one module a consensus function. H is the n x M one-hot matrix, w the weights."""
