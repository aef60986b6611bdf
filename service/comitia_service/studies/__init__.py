"""Several owners' joint consensus: who may do what, and what each of them is told."""
