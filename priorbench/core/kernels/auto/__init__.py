"""The kernels of AutoQuantifier."""
