"""Starting a local cluster, or reaching someone else's, within a deadline."""

import asyncio
import json
import logging
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security, comm
from distributed.utils import LoopRunner, import_term

from dcluster.data import redact
from dcluster.errors import InputError, RunError
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.grid.sandbox import ONE_THREAD
from dcluster.platforms import require_posix


@contextmanager
def connect(options: ClusterOptions) -> Iterator[Client]:
    """A client, active for the block. Of someone else's cluster it closes nothing but itself."""
    require_posix("Working on a cluster or on worker processes")
    if options.client:
        yield options.client
        return
    with ExitStack() as stack:
        stack.enter_context(_quiet_dask())
        client = _reach(options) if options.is_remote else Client(stack.enter_context(_local(options)))
        try:
            yield client
        finally:
            with suppress(Exception):
                client.close(timeout=5)


@contextmanager
def _local(options: ClusterOptions) -> Iterator[LocalCluster]:
    settings = {
        "distributed.worker.profile.enabled": False,
        "distributed.deploy.lost-worker-timeout": "24h",  # or a worker that is slow to restart is given up
    }
    with _unguarded_main(), dask.config.set(settings):
        # Ctrl-C and a hangup reach the whole process group. Workers inherit this mask, and so outlive them
        # long enough to hand over what they have finished. Starting the tracker unblocks Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        with ExitStack() as stack:
            try:
                cluster = LocalCluster(
                    n_workers=options.workers or CPU_COUNT,
                    threads_per_worker=1,
                    processes=True,
                    memory_limit=options.memory_limit or "auto",
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    worker_dashboard_address=None,
                    scheduler_kwargs={"dashboard": find_spec("bokeh") is not None},
                    silence_logs=logging.CRITICAL,
                    env=ONE_THREAD,
                )
                stack.enter_context(cluster)
            except (RuntimeError, OSError) as error:
                raise RunError(f"The local workers did not start: {error}") from error
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            yield cluster


@contextmanager
def _unguarded_main() -> Iterator[None]:
    """Keep new processes from running the user's script again: they skip a module named `__main__`."""
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each fault that we report in one sentence. DCLUSTER_DEBUG keeps them."""
    names = "distributed", "distributed.client", "tornado.application"
    loggers = [] if os.environ.get("DCLUSTER_DEBUG") else map(logging.getLogger, names)
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _reach(options: ClusterOptions) -> Client:
    if options.scheduler_file:
        address = _read_address(options.scheduler_file, options.wait)
    else:
        address = options.scheduler or dask.config.get("scheduler-address")
    security = _security(options, address)
    try:
        runner = LoopRunner()  # on a thread, since a notebook's own already runs an event loop
        runner.run_sync(_knock, address, security, options.wait)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatched versions")  # `Monitor` names them
            return Client(address, security=security, timeout=WAIT_SECONDS)
    except ValueError as error:
        raise InputError(
            f"{redact(address)} is no scheduler address, like tcp://host:8786: {error}"
        ) from error
    except Exception as error:  # sockets, TLS and Dask's handshake each fail in their own way
        cause = redact(str(error.__cause__ or error) or "no answer")
        raise RunError(
            f"Could not reach the scheduler at {redact(address)} within {options.wait:g} s ({cause}). "
            "Check that it runs, and that the address and any TLS files are right."
        ) from error


def _security(options: ClusterOptions, address: str) -> Security:
    """The TLS options on top of Dask's configuration. Without them, what a plain `Client` would use."""
    if options.tls_cert:
        return Security(
            tls_ca_file=str(options.tls_ca_file),
            tls_client_cert=str(options.tls_cert),
            tls_client_key=str(options.tls_key) if options.tls_key else None,
            require_encryption=True,
        )
    if loader := dask.config.get("distributed.client.security-loader", None):
        try:
            if loaded := import_term(loader)({"address": address}):
                return loaded
        except Exception as error:  # it is the user's code
            raise InputError(f"Dask's security-loader {loader} failed: {redact(str(error))}") from error
    if address.startswith("tls://") and not Security().tls_client_cert:
        raise InputError(
            f"{redact(address)} needs a certificate: give --tls-ca-file, --tls-cert and --tls-key."
        )
    return Security()


async def _knock(address: str, security: Security, wait: float) -> None:
    """Shake hands with the scheduler. A `Client` would wait for ever on one that accepts and stays silent."""
    wait = min(wait, 1e9)
    connecting = comm.connect(address, timeout=wait, **security.get_connection_args("client"))
    await (await asyncio.wait_for(connecting, wait + 1)).close()


def _read_address(path: Path, wait: float) -> str:
    """The address in a scheduler file. Dask itself would wait for that file for ever."""
    deadline = time.monotonic() + wait
    while True:
        try:
            return str(json.loads(path.read_text())["address"])
        except OSError as error:
            problem = f"could not be read ({error.strerror})"
        except (ValueError, KeyError, TypeError):
            problem = "names no address"
        if time.monotonic() > deadline:
            raise RunError(f"After {wait:g} s, the scheduler file {path} still {problem}.")
        time.sleep(0.1)
