"""A quantifier that fits itself to the validation data, so that users need not choose one."""

from priorbench.core.quantifiers.methods.auto.quantifier import AutoQuantifier

__all__ = ["AutoQuantifier"]
