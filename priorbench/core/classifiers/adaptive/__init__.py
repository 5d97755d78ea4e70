"""Bayesian logistic regression that learns its own prior: sparse, dense or in between.

Row i has the label yᵢ = ±1 and the logit fᵢ = b + w · xᵢ, on D standardised features. The intercept b has a flat prior.
For f ~ N(m, v), E sigmoid(f) ≈ sigmoid(κm), where κ(v) = (1 + πv/8)^−½ is the `moderation`.

`dense`, `sparse` and `focused` each fit one prior, `pooling` weighs the three, and `model` joins them. That
predicts. `selection` says which features matter, from the `signals` that it finds by their `evidence`. `rows` values
copies and groups for both. The constants are fixed, and the same for all data.
"""

from priorbench.core.classifiers.adaptive.estimator import AdaptiveARDClassifier

__all__ = ["AdaptiveARDClassifier"]
