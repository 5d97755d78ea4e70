"""Bytes become cells or arrays."""
