"""The kernels of quantifiers and protocols."""
