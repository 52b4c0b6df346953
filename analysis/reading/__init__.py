"""From a ratings file or table, as people have it, to one rating a row."""
