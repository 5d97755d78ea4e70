"""A run from start to end: plan it, execute the tasks that have no record, and write the report."""

import contextlib
import datetime
import shlex
import shutil
from collections.abc import Callable, Mapping
from functools import partial

from rich.console import Console

from priorbench.api.dict_suites import suites_of
from priorbench.api.overrides import overrides_of
from priorbench.api.request import Request
from priorbench.api.results import Results, write_report
from priorbench.common.wording import counted
from priorbench.datasets import Store
from priorbench.results import Manifest, RunFolder
from priorbench.studies.kinds import KINDS
from priorbench.studies.layouts import check_layout
from priorbench.studies.suite_files import SUITES
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.execution import cluster, scheduling
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.planning.kind import kind_of
from priorbench.suites.planning.planner import Plan, make_plan
from priorbench.suites.planning.selection import select
from priorbench.suites.planning.sources import Loader
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.study.collecting import Collector

Notify = Callable[[str], None]


def carry_out(request: Request, launcher: Launcher) -> Results:
    options = request.options
    console = Console(stderr=True, quiet=options["quiet"], markup=False, highlight=False, emoji=False)
    notify = partial(console.print, soft_wrap=True)
    suites = _suites(request)
    folder = RunFolder(request.out)
    folder.require_ours()
    for suite in suites:
        launcher.prepare(*kind_of(suite, KINDS).worker_modules)
        check_layout(suite)
    with cluster.connect(options["scheduler"]) if options["scheduler"] else contextlib.nullcontext() as client:
        plan, collectors = _plan(suites, request, notify)
        manifest = Manifest(
            command=request.command,
            started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            environment=library_versions() | machine(),
            sections=plan.sections,
        )
        with folder.locked(notify):
            batches = scheduling.pending(plan.batches, folder, notify, fresh=options["fresh"])
            _say_what_goes(folder, manifest, notify)
            folder.begin(manifest)
            if options["fresh"]:
                shutil.rmtree(folder.posteriors_path, ignore_errors=True)
            to_run = sum(len(batch.tasks) for batch in batches)
            notify(f"{to_run} tasks to run, {len(manifest.keys) - to_run} reused from {folder.path}")
            scheduling.execute(
                batches,
                folder,
                launcher=launcher,
                jobs=options["jobs"],
                client=client,
                timeout=options["timeout"],
                console=console,
                notify=notify,
                debug=options["debug"],
            )
            results = Results.open(folder, manifest)
            for section, collector in zip(manifest.sections, collectors, strict=True):
                section.study = collector.study(outcome.record for outcome in results.of(section))
            write_report(results, jobs=options["jobs"])
    return results


def _suites(request: Request) -> list[SuiteFile]:
    """A file counts once, however often it is named or included."""
    found: dict[object, SuiteFile] = {}
    for given, name in zip(request.suites, request.names, strict=True):
        for suite in suites_of(given, name) if isinstance(given, Mapping) else SUITES.load(given):
            found[suite.path if suite.path.is_absolute() else len(found)] = suite
    return list(found.values())


def _plan(suites: list[SuiteFile], request: Request, notify: Notify) -> tuple[Plan, list[Collector]]:
    selections = select(suites, overrides_of(request.options), KINDS)
    store = Store(request.options["data_dir"], request.options["offline"])
    plan = make_plan(selections, Loader(store, notify, quiet=request.options["quiet"]))
    collectors = list(map(Collector, selections, plan.sections))
    for section, collector in zip(plan.sections, collectors, strict=True):
        section.study = collector.study()
        for gap in collector.gaps:
            notify(f"The run folder's study/ will lack {gap}. To have it there, make it in a module of your own.")
    return plan, collectors


def _say_what_goes(folder: RunFolder, manifest: Manifest, notify: Notify) -> None:
    left_out = folder.left_out_by(manifest)
    if left_out is not None:
        earlier, count = left_out
        origin = f"`{earlier.command}`" if earlier.command else "a call from Python"
        notify(
            f"Once finished, this run replaces the report of {origin} from {earlier.started}, and leaves out "
            f"{counted(count, 'task')} of that. Their records stay: "
            f"`{shlex.join(['priorbench', 'report', str(folder.path), '--previous'])}` brings that report back."
        )
