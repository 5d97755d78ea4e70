"""Joins runs that were made apart, as on several machines, into one."""
