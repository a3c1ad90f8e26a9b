"""Reading conversations from the files that people have."""
