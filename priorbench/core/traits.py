"""What a quantifier needs, and what it offers beyond estimates."""

from typing import Literal, NamedTuple

Offer = Literal["intervals", "corrected_labels", "lock_out", "shift_test"]


class Traits(NamedTuple):
    """Ours declare this as `traits`. With `features`, a quantifier cannot work from a classifier's output alone."""

    needs: Literal["predictions", "features"] = "predictions"
    two_classes: bool = False
    offers: tuple[Offer, ...] = ()
