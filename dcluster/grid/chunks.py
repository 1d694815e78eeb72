"""Where chunked arrays are computed: on threads, or on a cluster if one is asked for."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from dcluster.errors import RunError
from dcluster.grid.options import ClusterOptions

if TYPE_CHECKING:
    from distributed import Client


class ChunkCluster(ExitStack):
    """Within a `with` block, chunks go to the cluster from the moment of `start`.

    Attributes:
        where: Once it has started, this names its client, so that other work can share it.
    """

    def __init__(self, where: ClusterOptions) -> None:
        super().__init__()
        self.where, self._is_started = where, False

    def start(self) -> None:
        """Of a client that has been closed since it was given, threads take the place."""
        client = self.where.client
        is_open = client is None or client.status == "running"
        if self.where.is_asked_for and not self._is_started and is_open:
            client = self.enter_context(_reached(self.where))
            self.where, self._is_started = ClusterOptions(client=client, wait=self.where.wait), True


@contextmanager
def on_cluster(where: ClusterOptions) -> Iterator[None]:
    """A `ChunkCluster` that starts at once."""
    with ChunkCluster(where) as cluster:
        cluster.start()
        yield


@contextmanager
def _reached(where: ClusterOptions) -> Iterator["Client"]:
    import dask
    from distributed import KilledWorker

    from dcluster.grid.cluster import connect
    from dcluster.grid.monitor import Monitor

    with connect(where) as client, closing(Monitor(client, where.wait)) as monitor:
        monitor.wait_for_worker()
        try:
            # By name: a nanny pickles the configuration when it restarts its worker.
            with client.as_current(), dask.config.set(scheduler="dask.distributed"):
                yield client
        except KilledWorker as error:
            raise RunError("Workers died again and again on one chunk. They need 1 to 2 GiB each.") from error
        except (CancelledError, OSError) as error:
            if isinstance(error, OSError) and client.status == "running":
                raise
            raise RunError(f"The cluster was lost before the work was done: {error}") from error
