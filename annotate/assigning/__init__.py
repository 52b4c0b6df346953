"""Who rates which snippets, with the responses in what order."""
