"""What the methods share: similarity, dendrograms, spectra and balanced cuts."""
