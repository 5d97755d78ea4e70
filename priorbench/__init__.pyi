from .api import run as run
from .core.adaptive import AdaptiveARDClassifier as AdaptiveARDClassifier
from .core.ard import ARDClassifier as ARDClassifier
from .core.auto import AutoQuantifier as AutoQuantifier
from .core.precomputed import PrecomputedPosteriors as PrecomputedPosteriors
from .core.protocols import APP as APP
from .core.protocols import NPP as NPP
from .core.protocols import UPP as UPP
from .core.protocols import Dirichlet as Dirichlet
from .core.protocols import TweakOne as TweakOne
from .core.quantifiers import ACC as ACC
from .core.quantifiers import CC as CC
from .core.quantifiers import EMQ as EMQ
from .core.quantifiers import LEIP as LEIP
from .core.quantifiers import PACC as PACC
from .core.quantifiers import PCC as PCC
from .core.quantifiers import BBSEhard as BBSEhard
from .core.quantifiers import BBSEsoft as BBSEsoft
from .core.quantifiers import KDEyML as KDEyML
from .results import Results as Results
from .results import load_results as load_results

__version__: str
