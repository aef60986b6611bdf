"""From any table to one row an object: filter, pivot, join and select, as the options say."""
