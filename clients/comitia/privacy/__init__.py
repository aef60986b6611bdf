"""What an owner does to labels before they leave: pseudonyms, cell fusion and the audit."""
