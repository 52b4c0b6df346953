"""What a study has gathered: its ratings table, report, progress and snippets."""
