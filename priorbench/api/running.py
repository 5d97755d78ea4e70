"""A run from start to end: plan it, execute the tasks that have no record, and write the report."""

import contextlib
import datetime
import shlex
import shutil
from collections.abc import Callable
from functools import partial

from rich.console import Console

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

Notify = Callable[[str], None]


def carry_out(request: Request, launcher: Launcher) -> Results:
    options = request.options
    console = Console(stderr=True, quiet=options["quiet"], markup=False, highlight=False, emoji=False)
    notify = partial(console.print, soft_wrap=True)
    suites = list({suite.path: suite for name in request.suites for suite in SUITES.load(name)}.values())
    folder = RunFolder(request.out)
    folder.require_ours()
    for suite in suites:
        launcher.prepare(*kind_of(suite, KINDS).worker_modules)
        check_layout(suite)
    with cluster.connect(options["scheduler"]) if options["scheduler"] else contextlib.nullcontext() as client:
        plan = _plan(suites, request, notify)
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
            )
            results = Results.open(folder, manifest)
            write_report(results, jobs=options["jobs"])
    return results


def _plan(suites: list[SuiteFile], request: Request, notify: Notify) -> Plan:
    selections = select(suites, overrides_of(request.options), KINDS)
    store = Store(request.options["data_dir"], request.options["offline"])
    return make_plan(selections, Loader(store, notify, quiet=request.options["quiet"]))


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
