"""A quantifier that learns from labelled bags how far real ones need adjusting."""

from priorbench.core.quantifiers.methods.bag_trained.quantifier import BagTrained

__all__ = ["BagTrained"]
