"""Run a study from a login node, on workers that dask-jobqueue submits to SLURM.

    pip install ".[slurm]"
    python deploy/slurm/jobqueue.py overlap42 --out results/overlap42 --jobs 8 --cores 16 --memory 64GiB

Start it in a folder that all nodes see. Settings of your site, such as `account` and `job_script_prologue`,
go under `jobqueue.slurm` in ~/.config/dask/jobqueue.yaml.
"""

import argparse
import math
import os

from dask_jobqueue import SLURMCluster
from distributed import Client

import dcluster


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", help="a job file, or the name of a shipped job")
    parser.add_argument("--out", required=True, help="the folder for the results")
    parser.add_argument("--data-dir", help="a folder that is searched for datasets before any download")
    parser.add_argument("--jobs", type=int, default=4, help="SLURM jobs to keep in the queue or running")
    parser.add_argument("--cores", type=int, default=8, help="cores of each job")
    parser.add_argument("--memory", default="32GiB", help="memory of each job")
    parser.add_argument("--minutes", type=int, default=240, help="time limit of each job")
    parser.add_argument("--queue", help="the SLURM partition")
    parser.add_argument("--interface", help="the network interface between nodes, such as ib0")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    seconds = arguments.minutes * 60
    with (
        SLURMCluster(
            cores=arguments.cores,
            # Each thread fits in a subprocess anyway, and Dask never replaces a job of several workers.
            processes=1,
            memory=arguments.memory,
            walltime=str(arguments.minutes),
            queue=arguments.queue,
            interface=arguments.interface,
            # Other users can reach these nodes: mutual TLS with a fresh certificate, and HTTP on loopback.
            security=True,
            shared_temp_directory=os.getcwd(),
            scheduler_options={"dashboard_address": "127.0.0.1:0"},
            worker_extra_args=[
                "--dashboard-address=127.0.0.1:0",
                f"--lifetime={0.9 * seconds:.0f}s",  # Workers retire in good order before SLURM kills them.
                f"--lifetime-stagger={0.03 * seconds:.0f}s",
            ],
        ) as cluster,
        Client(cluster) as client,
    ):
        cluster.adapt(minimum_jobs=arguments.jobs, maximum_jobs=arguments.jobs)  # replaces jobs that end
        print("Waiting for SLURM to start the first job.", flush=True)
        results = dcluster.run(
            arguments.job, out=arguments.out, data_dir=arguments.data_dir, client=client, wait=math.inf
        )
    print(results.query("select status, count(*) as fits from fits group by 1 order by 1"))


if __name__ == "__main__":
    main()
