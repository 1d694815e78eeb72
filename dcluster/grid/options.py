"""Where to run. It imports no part of Dask until asked, since many runs need none."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dcluster.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

WAIT_SECONDS = 30.0
MAX_LOCAL_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """A cluster. With no client, and no scheduler here or in DASK_SCHEDULER_ADDRESS, local processes."""

    client: "Client | None" = None
    workers: int | None = None
    memory_limit: str | None = None
    scheduler: str | None = None
    scheduler_file: Path | None = None
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    wait: float = WAIT_SECONDS

    @classmethod
    def of(cls, client: "Client | None", workers: int | None, wait: float) -> "ClusterOptions":
        """From a function's arguments, where a client overrides `workers`."""
        return cls(client=client, workers=None if client else workers, wait=wait)

    def __post_init__(self) -> None:
        if sum(option is not None for option in (self.workers, self.scheduler, self.scheduler_file)) > 1:
            raise InputError("Give only one of --workers, --scheduler and --scheduler-file.")
        if self.workers is not None and not 1 <= self.workers <= MAX_LOCAL_WORKERS:
            raise InputError(
                f"The number of workers must be from 1 to {MAX_LOCAL_WORKERS}, not {self.workers}."
            )
        if not self.wait > 0:
            raise InputError(f"The seconds to wait must be above 0, not {self.wait}.")
        if self.memory_limit is not None:
            self._check_memory_limit(self.memory_limit)
        if files := [file for file in (self.tls_ca_file, self.tls_cert, self.tls_key) if file]:
            if not self.is_remote:
                raise InputError("The TLS options need --scheduler or --scheduler-file.")
            if not (self.tls_ca_file and self.tls_cert):
                raise InputError("TLS needs --tls-ca-file and --tls-cert, and --tls-key if the key is apart.")
            if missing := [file for file in files if not file.is_file()]:
                raise InputError(f"There is no TLS file {missing[0]}.")

    @property
    def is_remote(self) -> bool:
        """Whether a scheduler is named. `workers` overrides the environment."""
        import dask

        from_environment = self.workers is None and dask.config.get("scheduler-address", None)
        return bool(self.scheduler or self.scheduler_file or from_environment)

    @property
    def is_asked_for(self) -> bool:
        """Whether the user named a cluster, or said anything of local workers."""
        return bool(self.client or self.workers or self.memory_limit or self.is_remote)

    def _check_memory_limit(self, text: str) -> None:
        from dask.utils import parse_bytes

        if self.is_remote:
            raise InputError("--memory-limit is for local workers. Give a cluster's limit to `dask worker`.")
        with suppress(ValueError):
            if parse_bytes(text) >= 2**28:
                return
        raise InputError(f"The memory limit must be a size of at least 256MiB, such as 2GiB, not {text!r}.")
