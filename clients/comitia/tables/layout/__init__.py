"""All guessing about a table's layout. Each module looks at the table and proposes options."""
