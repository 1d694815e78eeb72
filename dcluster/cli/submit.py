"""`dcluster submit`."""

import shlex

from dcluster.cli import options


@options.with_cluster
def command(
    job: options.JobName,
    out: options.JobFolder = None,
    data_dir: options.DataDir = None,
    retry_failed: options.RetryFailed = False,
    *,
    cluster: options.Flags,
) -> None:
    """Start a job on a cluster, and return. It goes on when this machine is off.

    --out must be a folder or bucket that this machine and the workers can all write. A job file can import
    code: submit only those that you trust.
    """
    from dcluster.data import redact
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.study.job.files import open_job
    from dcluster.study.submit import submit
    from dcluster.study.workflow import destination

    where = ClusterOptions(**cluster)
    with open_job(job) as parsed:
        folder = destination(parsed, out)
        submit(parsed, folder, where, data_dir=data_dir, retry_failed=retry_failed, progress=Progress())
    shown = shlex.quote(redact(str(folder)))
    print(f"Submitted {parsed.name}. It no longer needs this machine.")
    print(f"Follow it with: dcluster status {shown}")
    print(f"Stop it with:   dcluster cancel {shown}")
