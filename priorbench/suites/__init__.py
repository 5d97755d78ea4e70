"""Suite files become tasks, and tasks become records."""
