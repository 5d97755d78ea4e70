"""Chapters of tables, plots and findings, and the pages that they are written to."""
