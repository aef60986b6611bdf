"""What owners of different objects agree on beforehand: a schema or a reference set."""
