"""All that is particular to one built-in suite: its file, its publication's figures and its chapter of the report."""
