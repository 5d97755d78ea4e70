"""QuaPy-compatible quantifiers that estimate all the bags of a protocol in one call."""

from priorbench.core.quantifiers.adjusted import ACC, PACC, BBSEhard, BBSEsoft
from priorbench.core.quantifiers.bayesian_cc import BayesianCC
from priorbench.core.quantifiers.counting import CC, PCC
from priorbench.core.quantifiers.emq import EMQ
from priorbench.core.quantifiers.features import MLPE
from priorbench.core.quantifiers.kdey import KDEyML
from priorbench.core.quantifiers.leip import LEIP
from priorbench.core.quantifiers.matching import (
    FM,
    OPACC,
    PDF,
    SMM,
    DMx,
    DMy,
    DyS,
    EDx,
    EDy,
    HDy,
    KDEyCS,
    KDEyHD,
    Matching,
    OEDy,
)
from priorbench.core.quantifiers.one_vs_all import OneVsAll
from priorbench.core.quantifiers.ordinal_emq import OEMQ
from priorbench.core.quantifiers.rlls import RLLS
from priorbench.core.quantifiers.sord import SORD
from priorbench.core.quantifiers.thresholds import MAX, MS, MS2, T50, X

__all__ = [
    "ACC",
    "CC",
    "EMQ",
    "FM",
    "LEIP",
    "MAX",
    "MLPE",
    "MS",
    "MS2",
    "OEMQ",
    "OPACC",
    "PACC",
    "PCC",
    "PDF",
    "RLLS",
    "SMM",
    "SORD",
    "T50",
    "BBSEhard",
    "BBSEsoft",
    "BayesianCC",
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
    "OEDy",
    "OneVsAll",
    "X",
]
