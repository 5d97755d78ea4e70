"""Checks a suite's [[table]]s before any work starts."""

from priorbench.common.wording import listing
from priorbench.errors import InputError
from priorbench.results import DatasetInfo, ProtocolInfo, Section
from priorbench.results.factors import CLASSIFIER, ORDER
from priorbench.results.measures import MEASURES
from priorbench.results.table_options import TableOptions, check_table
from priorbench.suites.planning.cases import TRAINING_FACTORS
from priorbench.suites.planning.selection import Selection


def check_tables(selection: Selection, section: Section) -> None:
    """Raise InputError for the first table that could not be made from a finished run."""
    tables = selection.suite.spec.table
    whole = _with_all_listed(selection, section) if tables else section
    names = [options.name or f"table-{number}" for number, options in enumerate(tables, 1)]
    for number, options in enumerate(tables, 1):
        try:
            if names.index(names[number - 1]) < number - 1:
                raise InputError(f"an earlier table is called '{names[number - 1]}' too. Give each its own name.")
            metric = options.metric or section.leading_metric
            if metric not in MEASURES:
                raise InputError("this kind of suite has no measure to make a table of. Remove the table.")
            check_table(options, MEASURES[metric], whole)
            _require_measured(metric, options, whole)
        except InputError as error:
            raise InputError(f"{selection.suite.path}: in [[table]] number {number}: {error}") from None


def _with_all_listed(selection: Selection, section: Section) -> Section:
    """The section, with all that the suite file lists. A flag that narrows a run does not make its tables wrong."""
    suite = selection.suite
    methods = {info.name: info for info in (*selection.listed_methods, *section.methods)}
    datasets = [info for info in section.datasets if info.source]
    # A dataset that was not loaded may have any factor and any output.
    of_protocols = selection.kind.factors(suite) - {CLASSIFIER, *TRAINING_FACTORS}
    for name in {*selection.listed_datasets, *(info.stem for info in section.datasets)} - {
        info.stem for info in datasets
    }:
        unknown = DatasetInfo(
            name=name,
            factors=dict.fromkeys(section.sweep.keys() & TRAINING_FACTORS, ""),
            protocols=[ProtocolInfo(name="", factors=dict.fromkeys(of_protocols, ""))],
            outputs=list(DatasetInfo.OUTPUTS),
        )
        datasets.append(unknown)
    whole = section.model_copy(update={"methods": list(methods.values()), "datasets": datasets})
    whole.separate_factor_names()
    return whole


def _require_measured(metric: str, options: TableOptions, section: Section) -> None:
    outputs = [
        {*dataset.outputs, *method.outputs}
        for dataset in options.chosen_datasets(section)
        for method in options.chosen_methods(section)
    ]
    possible = [name for name, measure in MEASURES.items() if any(map(measure.applies_to, outputs))]
    if metric not in possible:
        if ORDER in MEASURES[metric].needs:
            for dataset in options.chosen_datasets(section):
                dataset.require_order(f"'{metric}'")
        raise InputError(f"none of its methods gives '{metric}' on its datasets. They give: {listing(possible, 30)}.")
