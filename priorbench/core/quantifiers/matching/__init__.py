"""Distribution matching: a representation of the rows, and a loss between a bag and a mixture of the classes."""

from priorbench.core.quantifiers.matching.composed import Matching
from priorbench.core.quantifiers.matching.methods import SMM, DMx, DMy, DyS, EDx, EDy, HDy, KDEyCS, KDEyHD

__all__ = ["SMM", "DMx", "DMy", "DyS", "EDx", "EDy", "HDy", "KDEyCS", "KDEyHD", "Matching"]
