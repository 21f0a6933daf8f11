"""Where searches run: on this machine's threads, or on a Dask cluster."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fiddlehead.api import from_bytes
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.extras import require
from fiddlehead.model import Model

Job = Callable[[Model[Any]], Detections]
Pending = Callable[[], Detections]
"""Waits for a job's detections."""

CONNECT_SECONDS = 10


class ClusterError(FiddleheadError):
    """The cluster itself has failed, so no other image would fare better."""


class Threads:
    """Each thread decodes an image and then searches it, so decoding overlaps with other images' searches."""

    def __init__(self, model: Model[Any]) -> None:
        count = min(max(2, os.cpu_count() or 1), 8)
        self.ahead = 2 * count
        self._model = model
        self._pool = ThreadPoolExecutor(count)

    def submit(self, job: Job) -> Pending:
        return self._pool.submit(job, self._model).result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Cluster:
    def __init__(self, model: Model[Any], client: Any) -> None:
        self._dask, self._distributed = require("dask", "dask"), require("distributed", "dask")
        if not isinstance(client, self._distributed.Client):
            raise FiddleheadError(f"client must be a dask.distributed.Client, not a {type(client).__name__}")
        self._client = client
        # A task, unlike scattered data, is run again by the scheduler when the workers that held its result die.
        self._model = self._submit(from_bytes, model.to_bytes())
        self.ahead = max(16, 3 * sum(client.nthreads().values()))

    def submit(self, job: Job) -> Pending:
        return partial(self._result, self._submit(job, self._model))

    def close(self) -> None:
        self._model.release()

    def _submit(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if self._client.status != "running":
            raise ClusterError(f"the Dask client is {self._client.status}: it has no scheduler")
        # Pixels travel inside tasks for the same reason, and Dask would warn of their size.
        with self._dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._client.submit(function, argument, pure=False)

    def _result(self, future: Any) -> Detections:
        try:
            found: Detections = future.result()
        except self._distributed.KilledWorker as error:
            raise FiddleheadError("every worker that searched it died, perhaps for lack of memory") from error
        except FiddleheadError:
            raise
        except Exception as error:
            hint = "The scheduler and every worker need this release of fiddlehead"
            raise ClusterError(f"the Dask cluster failed: {type(error).__name__}: {error}\n{hint}") from error
        return found


def connect(address: str) -> Any:
    """A Dask client of the scheduler at `address`."""
    client_type = require("distributed", "dask").Client
    try:
        return client_type(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FiddleheadError(f"no Dask scheduler answers at {address}: {error}") from error
