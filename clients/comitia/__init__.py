"""Privacy-preserving consensus clustering: the part that runs where the data is."""
