"""`dcluster run`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from dcluster.cli import options
from dcluster.cli.output import print_frame
from dcluster.errors import RunError

if TYPE_CHECKING:
    from dcluster.store import Results

_RESUME = "What had finished is saved. To resume, run the same command again."


@options.with_cluster
def command(
    job: options.JobName,
    out: options.JobFolder = None,
    data_dir: options.DataDir = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only count the fits planned and already done.")
    ] = False,
    retry_failed: options.RetryFailed = False,
    style: options.Format = options.Style.TABLE,
    *,
    cluster: options.Flags,
) -> None:
    """Compute what a job still lacks, and analyse it.

    A job file can import code: run only those that you trust.
    """
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.study import workflow
    from dcluster.study.job.files import open_job

    where = ClusterOptions(**cluster)
    with open_job(job) as parsed:
        folder = workflow.destination(parsed, out)
        if dry_run:
            planned = workflow.dry_run(parsed, folder, data_dir, retry_failed, Progress())
            print_frame(planned, style)
            if style is options.Style.TABLE:
                total, done, to_do = (planned[column].sum() for column in ("planned", "done", "to_do"))
                print(f"\n{total:,} fits planned: {done:,} done, {to_do:,} to do.")
            return
        try:
            results = workflow.run_job(parsed, folder, where, data_dir, retry_failed, Progress())
        except KeyboardInterrupt:
            print(f"\nInterrupted. {_RESUME}", file=sys.stderr)
            raise Exit(1) from None
        except RunError as error:
            raise RunError(f"{error} {_RESUME}") from error
    _print_results(results, style)


def _print_results(results: "Results", style: options.Style) -> None:
    from dcluster.cli.summary import print_findings, print_state

    status = results.status()
    if style is options.Style.TABLE:
        print(file=sys.stderr)
        print_findings(results)
        print_state(results)
        print(f"Report: {results.path.rstrip('/')}/report.html")
        print(f'Look further with: dcluster query {shlex.quote(results.path)} "show tables"')
    else:
        print_frame(status, style)
    if not (results.table("datasets")["status"] == "ok").any():
        raise RunError("No dataset could be loaded.")
    succeeded = "from fits where status = 'ok' and algorithm <> 'truth' limit 1"
    if status["planned"].sum() and results.query(succeeded).empty:
        raise RunError("No fit succeeded.")
