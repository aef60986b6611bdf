"""A study's parties, and what an owner does to labels before they leave."""
