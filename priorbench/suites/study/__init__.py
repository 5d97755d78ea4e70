"""Describes a run so that a reader can repeat it: its suite file, the user's sources and the versions."""
