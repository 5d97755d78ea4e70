"""Distribution matching: a representation of the rows, and a loss between a bag and a mixture of the classes."""

from priorbench.core.quantifiers.methods.matching.composed import Matching
from priorbench.core.quantifiers.methods.matching.gaussians import Similarities
from priorbench.core.quantifiers.methods.matching.methods import FM, SMM, DMx, DMy, DyS, EDx, EDy, HDy, KDEyCS, KDEyHD
from priorbench.core.quantifiers.methods.matching.representations import Distances, Histograms

__all__ = [
    "FM",
    "SMM",
    "DMx",
    "DMy",
    "Distances",
    "DyS",
    "EDx",
    "EDy",
    "HDy",
    "Histograms",
    "KDEyCS",
    "KDEyHD",
    "Matching",
    "Similarities",
]
