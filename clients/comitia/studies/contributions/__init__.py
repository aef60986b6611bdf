"""What all kinds of contribution share: the draft, its receipt, and microaggregation."""
