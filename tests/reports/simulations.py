"""Studies of equally good methods. `python -m tests.reports.simulations` prints the table in docs/statistics.md."""

import numpy as np

from priorbench.reports.tables import significance


def classifiers(rng, n_methods, n_splits, rows=200):
    """Error rates of nearest-mean classifiers on splits of one dataset, each with its own, equally useful, features."""
    y = np.arange(rows) % 2
    X = rng.normal(size=(n_methods, rows, 3)) + 0.8 * y[:, None]
    errors = np.empty((n_methods, n_splits))
    for split in range(n_splits):
        test, train = np.split(rng.permutation(rows), [int(0.3 * rows)])
        low, high = (X[:, train[y[train] == label]].mean(axis=1, keepdims=True) for label in (0, 1))
        errors[:, split] = ((((X[:, test] - (low + high) / 2) * (high - low)).sum(axis=2) > 0) != y[test]).mean(axis=1)
    return errors, 3 / 7


def counts(rng, n_methods, n_splits, *, adjust=True, rows=500, mistakes=0.15):
    """MAEs of counts on splits of one dataset, each from its own, equally good, classifier. With their overlaps."""
    y = np.arange(rows) % 2
    says_one = rng.random((n_methods, 1, rows)) < mistakes + (1 - 2 * mistakes) * y
    is_test = rng.random((n_splits, rows)) < 0.4
    (fpr, tpr), (pool_fpr, pool_tpr) = (
        [((says_one & part & (y == k)).sum(axis=2) / (part & (y == k)).sum(axis=1))[..., None] for k in (0, 1)]
        for part in (~is_test, is_test)
    )
    true = np.linspace(0, 1, 21)
    estimated = rng.binomial(500, pool_fpr + true * (pool_tpr - pool_fpr)) / 500
    if adjust:
        estimated = ((estimated - fpr) / (tpr - fpr)).clip(0, 1)
    both = np.stack([1 - estimated, estimated], axis=-1)
    true_both = np.broadcast_to(np.column_stack([1 - true, true]), both.shape[1:])
    shares = [significance.bias_share(true_both, method) for method in both]
    return np.abs(estimated - true).mean(axis=2), 2 / 3 * np.array(shares)


def fresh_draws(rng, n_methods, n_splits):
    """Independent splits. Methods come in pairs of near twins, and some are ten times as noisy as others."""
    luck = rng.normal(size=(n_methods, n_splits))[np.arange(n_methods) // 2]
    spread = np.geomspace(0.1, 0.01, n_methods)[:, None]
    return 1 + spread * (luck + 0.3 * rng.normal(size=luck.shape)), 0.0


def told_from_the_best(errors, overlap=None, *, as_ratios=False):
    """Which methods a table shows as worse. Without `overlap`, the columns are bags or test rows."""
    best = errors.mean(axis=1).argmin()
    if overlap is None:
        p_values = significance.within_a_split(errors, best)
    else:
        p_values = significance.across_splits(errors, best, overlap, as_ratios=as_ratios)
    return significance.adjusted(p_values, best, is_picked=True) < significance.LEVEL


def found(studies, factor):
    """The share of rivals that are told from the first method, when their errors are `factor` times as large."""
    scaled = [(np.vstack([errors[:1], factor * errors[1:]]), overlap) for errors, overlap in studies]
    return np.mean([told_from_the_best(*one, as_ratios=True)[1:] for one in scaled])


def falsely_marked(studies, **options):
    """The share of studies that show any difference."""
    return np.mean([told_from_the_best(*one, **options).any() for one in studies])


def main(n_studies=1000):
    rng = np.random.default_rng(0)
    print("methods, splits | classifiers | fresh draws | counts | adjusted counts | twice the error | ten times")
    for size in [(2, 3), (2, 10), (6, 3), (6, 10), (40, 3), (40, 10)]:
        adjusted = [counts(rng, *size) for _ in range(n_studies)]
        shares = [
            falsely_marked(classifiers(rng, *size) for _ in range(n_studies)),
            falsely_marked(fresh_draws(rng, *size) for _ in range(n_studies)),
            falsely_marked((counts(rng, *size, adjust=False) for _ in range(n_studies)), as_ratios=True),
            falsely_marked(adjusted, as_ratios=True),
            found(adjusted, 2),
            found(adjusted, 10),
        ]
        print(*size, *(f"| {share:.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
