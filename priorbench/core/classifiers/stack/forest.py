"""The stack's extra trees. scikit-learn grows them. A kernel applies them, which saves a third of a prediction."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from priorbench.core.kernels.logistic.forest import add_votes
from priorbench.core.kernels.runtime.jit import as_input


class Forest(ExtraTreesClassifier):
    """Gives scikit-learn's posteriors sooner, for dense rows of the training width without missing values."""

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        X = as_input(X, np.float32)
        sums = np.zeros((len(X), self.n_classes_))
        for estimator in self.estimators_:
            tree = estimator.tree_
            children = np.column_stack([tree.children_left, tree.children_right]).clip(0)
            add_votes(
                X,
                as_input(tree.feature.clip(0), np.uint32),
                as_input(tree.threshold, np.float64),
                as_input(children, np.uint32),
                as_input(tree.value[:, 0], np.float64),
                sums,
            )
        return sums / len(self.estimators_)
