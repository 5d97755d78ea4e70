"""The layouts of a report's chapter, by the name that a suite file gives."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.spec.files import SuiteFile

if TYPE_CHECKING:
    from priorbench.reports.pages.chapter import Chapter
    from priorbench.reports.tables.scores import Scores


class Layout(NamedTuple):
    """How a suite of one kind is reported. A kind's default layout has the kind's name."""

    kind: str
    write: str  # the import path of a ChapterWriter, so that checking a suite loads no plotting library
    takes_sweep: bool = False


LAYOUTS = {
    "classification": Layout("classification", "priorbench.studies.ard_plots:write_classifiers", takes_sweep=True),
    "documented": Layout("classification", "priorbench.studies.documented:write"),
    "recovery": Layout("classification", "priorbench.studies.synthetic:write_recovery"),
    "scaling": Layout("classification", "priorbench.studies.synthetic:write_scaling"),
    "quantification": Layout("quantification", "priorbench.reports.pages.quantifiers:write", takes_sweep=True),
    "leip-against-emq": Layout("quantification", "priorbench.studies.leip:write"),
    "label-shift": Layout("quantification", "priorbench.studies.leip:write_label_shift"),
    "drift": Layout("quantification", "priorbench.studies.drift:write", takes_sweep=True),
    "uci": Layout("quantification", "priorbench.studies.uci:write"),
    "binary": Layout("quantification", "priorbench.studies.castano.report:write_binary"),
    "ordinal-synthetic": Layout("quantification", "priorbench.studies.castano.report:write_synthetic"),
    "ordinal": Layout("quantification", "priorbench.studies.ordinal:write"),
    "speed": Layout("speed", "priorbench.studies.speed.report:write"),
}


def write_chapter(scores: "Scores", chapter: "Chapter") -> None:
    resolve_name(LAYOUTS[scores.section.layout].write)(scores, chapter)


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
