"""Kernels of the representations that distribution matching compares."""
