"""QuaPy-compatible quantifiers that estimate all the bags of a protocol in one call."""

from priorbench.core.quantifiers.adjusted import ACC, PACC, BBSEhard, BBSEsoft
from priorbench.core.quantifiers.counting import CC, PCC
from priorbench.core.quantifiers.emq import EMQ
from priorbench.core.quantifiers.kdey import KDEyML
from priorbench.core.quantifiers.leip import LEIP

__all__ = ["ACC", "CC", "EMQ", "LEIP", "PACC", "PCC", "BBSEhard", "BBSEsoft", "KDEyML"]
