"""Information between partitions, and the scores of `POST /v1/scores`."""
