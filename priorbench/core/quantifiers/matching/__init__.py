"""Distribution matching: a representation of the rows, and a loss between a bag and a mixture of the classes."""

from priorbench.core.quantifiers.matching.composed import Matching
from priorbench.core.quantifiers.matching.gaussians import Similarities
from priorbench.core.quantifiers.matching.methods import FM, SMM, DMx, DMy, DyS, EDx, EDy, HDy, KDEyCS, KDEyHD
from priorbench.core.quantifiers.matching.ordinal import OPACC, PDF, OEDy
from priorbench.core.quantifiers.matching.representations import Distances, Histograms

__all__ = [
    "FM",
    "OPACC",
    "PDF",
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
    "OEDy",
    "Similarities",
]
