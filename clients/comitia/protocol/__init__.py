"""What the client and the service say to each other: models, errors and limits."""
