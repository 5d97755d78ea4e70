"""RecurringContexts: for bags from sites or devices that the training rows come from too."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.fitting import unfitted
from priorbench.core.quantifiers.base.inputs import check_posteriors, check_present, range_length, whole_bag
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.validation import check_training
from priorbench.core.quantifiers.methods.mixture import maximise_mixture
from priorbench.core.sampling.folds import fitted_copy, takes_groups
from priorbench.core.sampling.units import group_codes, units_of
from priorbench.errors import InputError

MOST_CONTEXTS = 100
_FEWEST_ROWS = 5  # of a pair that the classifier learns
_POOLED_ROWS = 5  # a pair's likelihood is moved towards its class's, as if it had this many rows more
_MISFIT = 0.01  # of log-likelihood a row, which the mixture can gain from the classifier's faults alone
_FLOOR = 1e-9


class _Pairs(NamedTuple):
    """A fitted classifier of pairs of a context and a class, and the training rows (contexts, classes) of each."""

    classes_: np.ndarray
    model: Any
    sizes: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column for each pair: the classes of the first context, then those of the second, and so on."""
        learnt = self.model.predict_proba(X)
        posteriors = np.zeros((len(learnt), self.sizes.size))
        posteriors[:, self.model.classes_] = learnt
        return posteriors


@dataclass(eq=False, repr=False)
class RecurringContexts(Quantifier):
    """A quantifier for bags from known contexts, such as sites or devices, within which each class is stable.

    The setting is that of dos Reis, Maletzke, Silva and Batista (KDD 2018). `fit(X, y, groups=contexts)` trains one
    classifier on the pairs of a context and a class. Each context gives a bag its likeliest shares, and the estimate
    is their mean, weighted by the likelihoods. A mixture of all contexts competes too, with a penalty for its
    further shares. So a new bag's context need not be known.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.

    Attributes
    ----------
    contexts_ : ndarray of shape (n_contexts,)
        The contexts, in order of first appearance.
    """

    gives_intervals = False
    takes_contexts = True  # its `groups` are on both sides of a split, and are no units

    classifier: Any = None

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[None, None]:
        self.check_parameters()
        labels = check_present(y, "training")
        check_training(X, labels)
        if self._groups is None:
            raise InputError("RecurringContexts needs each row's context; call fit(X, y, groups=site)")
        contexts = group_codes(self._groups, len(labels))
        if contexts.max() >= MOST_CONTEXTS:
            raise InputError(
                f"RecurringContexts takes up to {MOST_CONTEXTS} contexts, not {contexts.max() + 1:,}; join some, "
                "or use BagTrained, which learns from many groups"
            )
        classes, columns = np.unique(labels, return_inverse=True)
        shape = contexts.max() + 1, len(classes)
        sizes = _sizes(contexts, columns, shape)
        # Too few rows to learn a pair from join their class's largest context.
        homes = np.where(sizes[contexts, columns] < _FEWEST_ROWS, sizes.argmax(axis=0)[columns], contexts)
        pairs = homes * len(classes) + columns
        classifier = self._pair_classifier()
        model = fitted_copy(classifier, X, pairs, units_of(X, pairs) if takes_groups(classifier) else None)
        self._adopt(_Pairs(classes, model, _sizes(homes, columns, shape)), y, "training")
        self.contexts_ = np.asarray(self._groups)[np.unique(contexts, return_index=True)[1]]
        return None, None

    def predict_context(self, X: Any) -> dict[Any, float]:
        """Return the weight of each context in the estimate for the rows `X`. The key None stands for their mixture."""
        prepared = self.prepare(self.classify(X))
        weights = self._weigh(prepared.state, whole_bag(prepared.size))[0][:, 0]
        return dict(zip([*self.contexts_.tolist(), None], weights.tolist(), strict=True))

    def needs_validation(self) -> bool:
        return False

    def prepare_pool(self, pool: np.ndarray) -> list[np.ndarray]:
        """Return the class likelihoods within each context, and then those of all pairs."""
        sizes = self.classifier_.sizes
        posteriors = pool.reshape(-1, *sizes.shape)
        pooled = posteriors.sum(axis=1, keepdims=True) / sizes.sum(axis=0)
        likelihoods = sizes.sum() * (posteriors + _POOLED_ROWS * pooled) / (sizes + _POOLED_ROWS) + _FLOOR
        return [*np.ascontiguousarray(likelihoods.swapaxes(0, 1)), likelihoods.reshape(len(pool), -1)]

    def estimate_bags(self, state: list[np.ndarray], bags: np.ndarray) -> np.ndarray:
        weights, shares = self._weigh(state, bags)
        return np.einsum("cb,cbk->bk", weights, shares)

    def _weigh(self, state: list[np.ndarray], bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights (contexts and their mixture, bags), and the shares that each of those gives."""
        n_classes = len(self.classes_)
        evidence = []
        shares = []
        for likelihoods in state:
            mixtures = maximise_mixture(likelihoods / likelihoods.max(axis=1, keepdims=True), bags)
            evidence.append(_log_likelihoods(likelihoods, bags, mixtures) - likelihoods.shape[1])
            shares.append(mixtures.reshape(len(bags), -1, n_classes).sum(axis=1))
        evidence[-1] -= _MISFIT * bags.shape[1]
        return softmax(evidence, axis=0), np.array(shares)

    def _pair_classifier(self) -> Any:
        if isinstance(self._given, PrecomputedPosteriors):  # the rows are posteriors of the classes, not of the pairs
            return make_pipeline(FunctionTransformer(_with_logs), LogisticRegression(max_iter=1000))
        return unfitted(self._given, "predict_proba")

    def _classifier_method(self) -> str:
        return "predict_proba"

    def _read(self, predictions: Any) -> tuple[int, np.ndarray]:
        posteriors = check_posteriors(predictions, self.classifier_.sizes.size).posteriors
        return len(posteriors), posteriors


def _sizes(contexts: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(contexts * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def _with_logs(posteriors: np.ndarray) -> np.ndarray:
    return np.hstack([posteriors, np.log(np.asarray(posteriors) + 1e-3)])


def _log_likelihoods(likelihoods: np.ndarray, bags: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
    """A few bags at a time, so that their rows need little memory."""
    step = range_length(bags.shape[1] * likelihoods.shape[1])
    parts = [slice(start, start + step) for start in range(0, len(bags), step)]
    sums = [np.log(likelihoods[bags[part]] @ mixtures[part, :, None]).sum(axis=(1, 2)) for part in parts]
    return np.concatenate([np.empty(0), *sums])
