"""The layouts of a report's chapter, by the name that a suite file gives."""

from typing import NamedTuple

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.reports.pages import classifiers, quantifiers
from priorbench.reports.pages.chapter import Chapter, ChapterWriter
from priorbench.reports.tables.scores import Scores
from priorbench.studies import ard_plots, documented, drift, leip, ordinal, synthetic, uci
from priorbench.studies.castano import report as castano
from priorbench.studies.speed import report as speed
from priorbench.suites.spec.files import SuiteFile


class Layout(NamedTuple):
    """How a suite of one kind is reported. A kind's default layout has the kind's name."""

    kind: str
    write: ChapterWriter
    takes_sweep: bool = False


def _write_classifiers(scores: Scores, chapter: Chapter) -> None:
    classifiers.write(scores, chapter)
    ard_plots.add_weight_plots(scores, chapter)


LAYOUTS = {
    "classification": Layout("classification", _write_classifiers, takes_sweep=True),
    "documented": Layout("classification", documented.write),
    "recovery": Layout("classification", synthetic.write_recovery),
    "scaling": Layout("classification", synthetic.write_scaling),
    "quantification": Layout("quantification", quantifiers.write, takes_sweep=True),
    "leip-against-emq": Layout("quantification", leip.write),
    "label-shift": Layout("quantification", leip.write_label_shift),
    "drift": Layout("quantification", drift.write, takes_sweep=True),
    "uci": Layout("quantification", uci.write),
    "binary": Layout("quantification", castano.write_binary),
    "ordinal-synthetic": Layout("quantification", castano.write_synthetic),
    "ordinal": Layout("quantification", ordinal.write),
    "speed": Layout("speed", speed.write),
}


def write_chapter(scores: Scores, chapter: Chapter) -> None:
    LAYOUTS[scores.section.layout].write(scores, chapter)


def check_layout(suite: SuiteFile) -> None:
    """Raise InputError unless the suite's layout can show its kind and its sweep."""
    spec = suite.spec
    fitting = {name: layout for name, layout in LAYOUTS.items() if layout.kind == spec.kind}
    name = spec.layout or str(spec.kind)
    if name not in fitting:
        raise InputError(
            f"{suite.path}: this 'layout' has no meaning with kind = \"{spec.kind}\".{suggest(name, fitting)}"
        )
    if spec.sweep.model_dump(exclude_defaults=True) and not fitting[name].takes_sweep:
        raise InputError(f"{suite.path}: the tables of this layout have no room for a [sweep]. Remove one of them.")
