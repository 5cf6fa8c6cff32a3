"""The process in which a chapter runs: started afresh, or forked from a nursery that has done the importing.

`python -m helpers.report.kernel CONNECTION FOLDER` is a kernel. With no arguments it is the nursery, which forks a
kernel for each line of its input and answers with the kernel's process id.
"""

import gc
import io
import json
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from importlib import import_module


def run_kernel(connection: str, folder: str) -> None:
    """Modules in `folder` can be imported, but come last, so that a stray helpers.py hides nothing."""
    from ipykernel.kernelapp import launch_new_instance

    sys.path.append(folder)
    launch_new_instance(["-f", connection, "--InteractiveShellApp.ignore_cwd=True", "--HistoryManager.enabled=False"])


def run_nursery() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)
    with suppress(Exception):  # the chapter will meet the same error, and show it properly
        _warm_up()
    gc.freeze()  # or each kernel's first collection would copy every page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if pid := os.fork():
            os.write(answers, b"%d\n" % pid)
        else:
            os.close(answers)
            _be_born(*json.loads(line))
    os.killpg(0, signal.SIGKILL)  # the command is gone, however it went, so its kernels go too


def _be_born(connection: str, folder: str, log: str) -> None:
    import numpy as np

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    os.environ["IPYTHONDIR"] = os.path.dirname(connection)  # start-up files could change a chapter's results
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    np.random.seed()  # noqa: NPY002 - as in a fresh process
    run_kernel(connection, folder)
    sys.exit()


def _warm_up() -> None:
    """What every chapter would otherwise pay for on first use. It keeps no ratings."""
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # as a kernel would
    import ipykernel.kernelapp  # noqa: F401
    import pandas as pd
    from matplotlib.figure import Figure
    from numba.core.registry import cpu_target

    import helpers

    pd.set_option("display.max_columns", 20)  # as pandas would have chosen inside a kernel
    for module in pkgutil.walk_packages(helpers.__path__, "helpers."):
        if not module.name.startswith("helpers.report"):
            import_module(module.name)
    cpu_target.target_context.refresh()
    helpers.load("sample")
    figure = Figure((1, 1), layout="constrained")
    figure.add_subplot().set(xticks=[0], yticks=[])
    figure.savefig(io.StringIO(), format="svg")


if __name__ == "__main__":
    if sys.argv[1:]:
        run_kernel(*sys.argv[1:])
    else:
        run_nursery()
