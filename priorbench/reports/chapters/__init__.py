"""What a report says about each kind of suite."""

from collections.abc import Callable

from priorbench.reports.chapters import classifiers, documented, drift, leip, quantifiers, speed, synthetic, uci
from priorbench.reports.chapters.chapter import Chapter
from priorbench.reports.scores import Scores

WRITERS: dict[str, Callable[[Scores, Chapter], None]] = {
    "classification": classifiers.write,
    "documented": documented.write,
    "recovery": synthetic.write_recovery,
    "scaling": synthetic.write_scaling,
    "quantification": quantifiers.write,
    "leip-against-emq": leip.write,
    "label-shift": leip.write_label_shift,
    "drift": drift.write,
    "uci": uci.write,
    "speed": speed.write,
}
