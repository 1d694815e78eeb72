"""Both SLURM deployments, on a real SLURM of one node."""

import pytest

from tests.system.hosts import ROOT, Host, wait_for
from tests.system.study import tables, write_study

pytestmark = pytest.mark.system

# The node is declared rather than probed, so that the test asks the same of every machine.
CONFIG = """
ClusterName=test
SlurmctldHost=node
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=/run/munge.socket
CredType=cred/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=/run/controller
SlurmdSpoolDir=/run/node
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
NodeName=node CPUs=2 RealMemory=8192
PartitionName=main Nodes=node Default=YES State=UP
"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("slurm")) as host:
        # SLURM resolves names only on a host that has an address besides loopback's.
        host.run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
        host.run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run")
        (host.folder / "slurm.conf").write_text(CONFIG)
        host.env["SLURM_CONF"] = str(host.folder / "slurm.conf")
        host.run("mungekey", "--keyfile=/run/munge.key")
        files = ("socket", "key-file", "pid-file", "seed-file", "log-file")
        host.run("munged", *(f"--{file}=/run/munge.{file.removesuffix('-file')}" for file in files))
        host.start("slurmctld", "-D")
        host.start("slurmd", "-D")
        wait_for(lambda: "idle" in host.run("sinfo", "-ho", "%t", status=None).stdout, "an idle node")
        write_study(host.folder)
        yield host


def assert_clean(slurm):
    wait_for(lambda: not slurm.run("squeue", "-h").stdout, "an empty queue")
    assert list(slurm.folder.glob(".*")) == []  # The keys were in hidden files.


def test_one_sbatch_script(slurm, undisturbed):
    script = [ROOT / "deploy/slurm/study.sbatch", "job.toml", "--out", "batch"]
    slurm.run("sbatch", "--wait", "--ntasks=2", "--output=batch.log", *script)
    assert (slurm.folder / "batch.log").read_text().count("Register worker addr: tls://") == 2
    assert tables(slurm, "batch") == undisturbed
    assert_clean(slurm)


def test_a_failed_study_is_a_failed_job(slurm):
    script = [ROOT / "deploy/slurm/study.sbatch", "absent.toml"]
    slurm.run("sbatch", "--wait", "--ntasks=1", "--output=failed.log", *script, status=2)
    assert_clean(slurm)


def test_dask_jobqueue_goes_on_past_a_workers_lifetime(slurm, undisturbed):
    size = ["--jobs", 1, "--cores", 2, "--memory", "4GiB", "--minutes", 1]
    (hold := slurm.folder / "hold").touch()
    script = ["python", ROOT / "deploy/slurm/jobqueue.py"]
    run = slurm.start(*script, "job.toml", "--out", "queued", *size, HOLD=str(hold))
    wait_for(lambda: len([*slurm.folder.glob("slurm-*.out")]) > 1 or not run.is_running(), "a second job")
    assert run.is_running(), run.output
    hold.unlink()
    run.wait()
    assert "Traceback" not in run.output
    log = "".join(file.read_text() for file in slurm.folder.glob("slurm-*.out"))
    assert "tls://" in log
    assert "tcp://" not in log
    assert tables(slurm, "queued") == undisturbed
    assert_clean(slurm)
