"""Cells give a schema, and a schema gives a Dataset."""
