"""QuaPy-compatible quantifiers that estimate all the bags of a protocol in one call."""

from priorbench.core.quantifiers.adjusted import ACC, PACC, BBSEhard, BBSEsoft
from priorbench.core.quantifiers.counting import CC, PCC
from priorbench.core.quantifiers.emq import EMQ
from priorbench.core.quantifiers.features import MLPE
from priorbench.core.quantifiers.kdey import KDEyML
from priorbench.core.quantifiers.leip import LEIP
from priorbench.core.quantifiers.matching import SMM, DMx, DMy, DyS, EDx, EDy, HDy, KDEyCS, KDEyHD, Matching
from priorbench.core.quantifiers.one_vs_all import OneVsAll
from priorbench.core.quantifiers.thresholds import MAX, MS, MS2, T50, X

__all__ = [
    "ACC",
    "CC",
    "EMQ",
    "LEIP",
    "MAX",
    "MLPE",
    "MS",
    "MS2",
    "PACC",
    "PCC",
    "SMM",
    "T50",
    "BBSEhard",
    "BBSEsoft",
    "DMx",
    "DMy",
    "DyS",
    "EDx",
    "EDy",
    "HDy",
    "KDEyCS",
    "KDEyHD",
    "KDEyML",
    "Matching",
    "OneVsAll",
    "X",
]
