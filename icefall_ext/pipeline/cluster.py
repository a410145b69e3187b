"""Work on other machines, through Dask. They need the same installation and the same files."""

import atexit
import logging
import os
import pickle
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import dask
import distributed

from icefall_ext import __version__
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.queues import DEFAULT_JOBS, Queue

PATIENCE = 5.0  # seconds between looks at a cluster that gives no result
JOB_STATUS = {"slurm": ["squeue", "--noheader", "--jobs"], "sge": ["qstat", "-j"]}
TRIAL_SUBMISSION = {"slurm": ["sbatch", "--test-only"], "sge": ["qsub", "-verify"]}
JOB_LOGS = Path("exp/log/jobs")
INHERITED = (
    "PYTHONPATH",
    "PYTHONUTF8",
    "ICEFALL_EXT_PYTHON",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
)


def _unpack(version: str, packed: bytes) -> Any:
    """Prepare a worker for a piece of work. This runs once in each worker."""
    from threadpoolctl import threadpool_limits

    if version != __version__:
        raise UserError(f"a worker has icefall-ext {__version__}, and this machine has {version}.")
    work = pickle.loads(packed)  # from our own client, a moment ago
    threadpool_limits(1)
    return work


class _Parcel:
    """A function that travels as bytes, and is unpickled on first use in each worker."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._content = (__version__, cloudpickle.dumps(work))
        self._work: Callable[[Any], Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content, "_work": None}

    def run(self, item: Any) -> Any:
        self._work = self._work or _unpack(*self._content)
        return self._work(item)


def _deliver(parcel: _Parcel) -> _Parcel:
    return parcel


class Cluster:
    def __init__(self, queue: Queue, jobs: int) -> None:
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        for name in ("distributed", "dask_jobqueue", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._queue = queue
        self._jobs = None if queue.kind == "scheduler" else _start_jobs(queue, jobs)
        try:
            self._client = distributed.Client(
                self._jobs or queue.address, timeout=10, set_as_default=False
            )
        except OSError:
            raise UserError(f"no Dask scheduler answers at {queue.address}.") from None
        atexit.register(self._client.close)

    @property
    def width(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submitter(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The work is a task's result, so the scheduler can make it again if a worker dies."""
        parcel = self._client.submit(_deliver, _Parcel(work), pure=False)
        return lambda item: self._client.submit(_Parcel.run, parcel, item, pure=False)

    def result(self, future: Any) -> Any:
        waited = False
        while True:
            try:
                return future.result(timeout=PATIENCE)
            except distributed.KilledWorker:
                raise UserError(
                    "a task killed several workers in turn. Give them more memory."
                ) from None
            except (distributed.CancelledError, distributed.comm.CommClosedError):
                raise UserError("the connection to the scheduler was lost. Run again.") from None
            except distributed.TimeoutError:
                if not self._client.nthreads():
                    self._require_jobs()
                    if not waited:
                        console.say("  waiting for workers")
                    waited = True

    def _require_jobs(self) -> None:
        if self._jobs is not None:
            for job in self._jobs.workers.values():
                command = [*JOB_STATUS[self._queue.kind], str(job.job_id)]
                status = subprocess.run(command, capture_output=True)
                if status.returncode == 0 and status.stdout.strip():
                    return
            raise UserError(f"all jobs have ended with work left. Their logs are in {JOB_LOGS}.")


def _start_jobs(queue: Queue, jobs: int) -> Any:
    import dask_jobqueue

    slurm = queue.kind == "slurm"
    gpus, sizes = [], []
    if queue.gpus:
        gpus.append(f"--gres=gpu:{queue.gpus}" if slurm else f"-l gpu={queue.gpus}")
    if not slurm:
        sizes += ["-S /bin/bash", "-v PATH", f"-l mem_free={queue.memory}"]
    if not slurm and queue.threads > 1:
        sizes.append(f"-pe smp {queue.threads}")
    # As in Kaldi, --mem is for each thread.
    amount, unit = float(queue.memory.rstrip("MGTB")), queue.memory.removesuffix("B")[-1]
    JOB_LOGS.mkdir(parents=True, exist_ok=True)
    exports = [
        f"export {name}={shlex.quote(os.environ[name])}" for name in INHERITED if name in os.environ
    ]
    try:
        cluster = (dask_jobqueue.SLURMCluster if slurm else dask_jobqueue.SGECluster)(
            cores=queue.threads,
            processes=1,
            memory=f"{amount * queue.threads:g}{unit}iB",
            walltime=queue.time,
            job_name="icefall-ext",
            job_extra_directives=[*sizes, *gpus, *queue.directives],
            job_script_prologue=exports,
            python=shlex.quote(sys.executable),
            log_directory=str(JOB_LOGS),
            interface=queue.interface,
            # Whoever can reach a scheduler can run code on it, so it gets TLS and fresh keys.
            security=True,
            shared_temp_directory=str(JOB_LOGS),
            scheduler_options={
                "dashboard": False,
                "dashboard_address": "127.0.0.1:0",
                **({"host": queue.host} if queue.host else {}),
            },
            worker_extra_args=[
                "--no-dashboard",
                *(["--host", queue.host] if queue.host == "127.0.0.1" else []),
            ],
            silence_logs=logging.CRITICAL,
        )
        atexit.register(cluster.close)
        # dask-jobqueue submits in the background, where a refusal would go unheard.
        trial = subprocess.run(
            TRIAL_SUBMISSION[queue.kind], input=cluster.job_script(), capture_output=True, text=True
        )
        if trial.returncode:
            raise RuntimeError(trial.stderr.strip())
        jobs = jobs or DEFAULT_JOBS
        cluster.scale(jobs=min(jobs, queue.most_jobs or jobs))
        cluster.sync(cluster._correct_state)
    except (RuntimeError, OSError) as error:
        raise UserError(f"the jobs could not be submitted: {error}") from None
    return cluster


@cache
def connect(queue: Queue, jobs: int) -> Cluster:
    """Return the process's one cluster, which starts on first need."""
    return Cluster(queue, jobs)
