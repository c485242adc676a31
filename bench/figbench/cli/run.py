"""`figbench run`."""

import shlex
import sys
import tempfile
from pathlib import Path

from figbench.cli.output import new_name, report_path, report_to_resume
from figbench.cli.progress import Progress
from figbench.cli.results import print_results
from figbench.cli.text import say
from figbench.compare.references import standing
from figbench.errors import Exit
from figbench.machine.lock import holding
from figbench.machine.nvml import CardFault
from figbench.measure.run import Request, Run
from figbench.report.file import ReportFile, encode, read
from figbench.report.format import Report
from figbench.report.outline import outline_of
from figbench.storage import writable_cache


def run_and_report(request: Request, out: Path, force: bool, resume: bool) -> Exit:
    run = Run(request)
    earlier = report_to_resume(out, request.command) if resume else None
    if resume and not earlier:
        say(f"There is nothing to resume in {out}, so this is a new run.")
    force = force or bool(earlier)
    file = ReportFile(report_path(earlier or out, force), may_replace=force)
    with writable_cache(say):
        if earlier:
            run.resume(read(earlier))
            say(f"Resuming {earlier}")
        try:
            with holding(request.device, say), Progress(request) as progress:
                for _ in run.measure(progress):
                    # After each repeat, so that not even SIGKILL loses one.
                    save(run.report(), file)
        except CardFault as fault:
            say(f"figbench: {fault}")
        finally:
            report = run.report()
            saved = not report.results or _conclude(report, file)
    return exit_status(report, saved)


def exit_status(report: Report, saved: bool) -> Exit:
    statuses = {result.status for result in report.results}
    if "wrong_result" in statuses:
        return Exit.WRONG_RESULT
    return Exit.FINE if statuses == {"ok"} and report.complete and saved else Exit.UNAVAILABLE


def save(report: Report, file: ReportFile) -> bool:
    """A failure leaves the last version whole, and the run goes on: there may be room later."""
    intended = file.path
    try:
        file.save(report)
    except OSError as error:
        say(f"Cannot write {file.path}: {error.strerror}")
        return False
    finally:
        if file.path != intended:
            say(f"Something else wrote {intended}, so this report goes to {file.path}")
    return True


def _conclude(report: Report, file: ReportFile) -> bool:
    """Keep the report somewhere, and show it. Returns whether it is where it was meant to be."""
    saved = save(report, file)
    if not saved:
        file = ReportFile(Path(tempfile.gettempdir(), f"figbench-{new_name()}"), may_replace=False)
        if not save(report, file):
            say("No disk would take the report, so it follows on standard output.")
            sys.stdout.buffer.write(encode(report))
            print_results(report)
            return False
        say(f"The report is in {file.path} instead. Move it to a safe place.")
    print_results(report)
    for line in standing(outline_of(report)):
        print(line)
    print(f"Report: {file.path}")
    if not report.complete:
        options = f"--resume --out {shlex.quote(str(file.path))}"
        print(f"The run was interrupted. To finish it, repeat the command with: {options}")
    return saved
