"""Estimators, quantifiers, protocols and measures. Nothing here reads or writes a file."""
