"""Start a worker process for each notebook, and send it requests.

Starting Python and importing SciPy take far longer than grading does. So, where the system can
fork, a fork server imports the libraries once and each worker is forked from it.
"""

import multiprocessing
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

lazy from . import worker  # only the child process needs the libraries

# Takes the name of a `worker.NotebookRunner` method and its arguments, and returns its result.
type SendRequest = Callable[..., Any]


class WorkerLauncher:
    """A context manager that starts workers, and on exit kills any that are still running.

    `timeout` is in seconds for each request. The fork server imports `extras` in advance.
    """

    def __init__(self, timeout: int, extras: Iterable[str] = ()) -> None:
        self.timeout = timeout
        self._environment_variables = {
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "MPLBACKEND": "agg",
        }
        self._environment_variables["GRADING_EXTRAS"] = " ".join(extras)
        can_fork = "forkserver" in multiprocessing.get_all_start_methods()
        self._context: Any = multiprocessing.get_context("forkserver" if can_fork else "spawn")
        self._context.set_forkserver_preload([f"{__package__}.worker"])
        self._processes: set[multiprocessing.Process] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._processes:
                process.kill()

    @contextmanager
    def start(self, support_files: Mapping[str, Path] = {}) -> Iterator[SendRequest]:
        """Start a worker in a temporary directory that holds copies of `support_files`.

        The yielded function sends a request. It raises TimeoutError, or EOFError if the worker
        has exited.
        """
        connection, worker_connection = self._context.Pipe()

        def send_request(*request: Any) -> Any:
            try:
                connection.send(request)
                is_ready = connection.poll(self.timeout)
                response = connection.recv() if is_ready else None
            except OSError:
                raise EOFError from None
            if not is_ready:
                raise TimeoutError
            return response

        with connection, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            for relative_path, source in support_files.items():
                target = Path(directory, relative_path)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
            process = self._context.Process(
                target=_serve, args=(worker_connection, directory, self.timeout)
            )
            with self._lock, worker_connection:
                if self._is_closed:
                    raise InterruptedError
                with patch.dict(
                    os.environ, self._environment_variables
                ):  # for the new process alone
                    process.start()
                self._processes.add(process)
            try:
                connection.recv()  # startup does not count towards the first timeout
                yield send_request
            finally:
                with self._lock:
                    self._processes.remove(process)
                    process.kill()
                process.join()


def _serve(*arguments: Any) -> None:
    """Call `worker.serve`. Naming that as the target would import `worker` in the parent."""
    worker.serve(*arguments)
