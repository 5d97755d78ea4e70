"""What a quantifier needs, and what it offers beyond estimates."""

from typing import Literal, NamedTuple

Offer = Literal["intervals", "corrected_labels", "lock_out", "shift_test"]


class Traits(NamedTuple):
    """What a quantifier needs and what it can do. Each of ours declares this as its `traits` attribute.

    Parameters
    ----------
    needs : {"predictions", "features"}, default="predictions"
        Whether one shared classifier's output is enough, or the quantifier must see the rows themselves.
    two_classes : bool, default=False
        Whether it handles only two classes.
    offers : tuple of str, default=()
        What it gives besides estimates: "intervals" (`interval_bags`), "corrected_labels" (`return_labels=True`),
        "lock_out" (`locked_out`) and "shift_test" (`shift_test_bags`).
    """

    needs: Literal["predictions", "features"] = "predictions"
    two_classes: bool = False
    offers: tuple[Offer, ...] = ()
