"""The command's side of the nursery, which spares each chapter some two seconds of importing."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

KERNEL = [sys.executable, "-P", "-m", "helpers.report.kernel"]
CAN_FORK = sys.platform == "linux"  # macOS's own libraries are not safe across a fork


def environment() -> dict[str, str]:
    # The kernels share the cores through our own threads; idle BLAS threads would only spin against them.
    return {"OPENBLAS_NUM_THREADS": "1", **os.environ, "RATING_REPORT_RUN": "1"}


class Nursery:
    """Starts importing at once, while the command does its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            KERNEL,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
            start_new_session=True,
        )

    def fork(self, *arguments: str) -> "Forked":
        assert self._process.stdin and self._process.stdout
        with self._lock:
            os.write(self._process.stdin.fileno(), json.dumps(arguments).encode() + b"\n")
            if not (answer := self._process.stdout.readline()):
                raise RuntimeError("The kernel could not be started")
        return Forked(int(answer))

    def close(self) -> None:
        with self._process:
            os.killpg(self._process.pid, 9)


class Forked:
    """As much of a Popen as Jupyter asks of a kernel's process."""

    stdin = stdout = stderr = None

    def __init__(self, pid: int) -> None:
        self.pid, self._ended = pid, False

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            if not self._ended:  # by now the id may be another process's
                return os.kill(self.pid, number)
        self._ended = True
        return None

    def poll(self) -> int | None:
        self.send_signal(0)
        return 0 if self._ended else None

    wait = poll  # Jupyter polls until the end before it waits
