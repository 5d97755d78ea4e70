"""Suites and flags become tasks."""
