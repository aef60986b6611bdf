"""Jobs: consensus requests that are stored, leased out, retried and erased."""
