"""A real Dask scheduler with worker processes, and a real Slurm, all on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.queues import Queue
from tests.support import ENVIRONMENT, ROOT, cli, shell, write
from tests.test_interruptions import products
from tests.toy import write_toy_corpus, write_toy_data


def test_kaldis_commands_are_understood():
    assert Queue.parse("utils/run.pl --mem 2G").kind == "local"
    assert Queue.parse("tcp://127.0.0.1:8786") == Queue("scheduler", "tcp://127.0.0.1:8786")
    slurm = Queue.parse(
        "slurm.pl --mem 8g --num-threads=4 -p long --comment 'a b' --max-jobs-run 9"
    )
    assert slurm == Queue(
        "slurm", memory="8G", threads=4, most_jobs=9, directives=("-p long", "--comment 'a b'")
    )
    assert Queue.parse("queue.pl -l arch=x64 --gpu 1") == Queue(
        "sge", gpus=1, directives=("-l arch=x64",)
    )


@pytest.mark.parametrize(
    "cmd", ["ssh.pl", "slurm.pl long", "slurm.pl --mem lots", "queue.pl --config q.conf", "'"]
)
def test_other_commands_are_refused(cmd):
    with pytest.raises(UserError, match="--cmd"):
        Queue.parse(cmd)


def test_a_queue_without_its_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    with pytest.raises(UserError, match=r"needs dask_jobqueue.*\[cluster\]"):
        Executor(cmd="slurm.pl").map(abs, [1])


@pytest.fixture
def scheduler():
    """Its address and its workers, which run in another directory."""
    from distributed import Client

    dask = [sys.executable, "-m", "dask"]
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        str(Path("scheduler.json").absolute()),
    ]
    Path("elsewhere").mkdir()
    options = {
        "cwd": "elsewhere",
        "stderr": subprocess.DEVNULL,
        "env": {**os.environ, "PYTHONPATH": str(ROOT)},
    }
    started = [subprocess.Popen([*dask, "scheduler", "--port", "0", *common], **options)]
    started += [
        subprocess.Popen([*dask, "worker", "--no-nanny", "--nthreads", "1", *common], **options)
        for _ in range(3)
    ]
    try:
        with Client(scheduler_file="scheduler.json", timeout=60) as client:
            client.wait_for_workers(3, timeout=60)
            yield client
    finally:
        for process in started:
            process.kill()
            process.wait()


def kill_a_worker_at_its_third_task(client):
    from distributed import WorkerPlugin

    class Assassin(WorkerPlugin):
        def setup(self, worker):
            self.left = 3 if worker.address == victim else -1

        def transition(self, key, start, finish, **_):
            self.left -= finish == "executing"
            if self.left == 0:
                os.kill(os.getpid(), 9)

    victim = min(client.nthreads())
    client.register_plugin(Assassin())


@pytest.mark.slow
def test_the_same_results_with_any_jobs_and_on_dask_with_a_worker_killed(scheduler):
    cli("init", "recipe")
    for name in ("mono", "tri1", "tri2", "tri3"):
        write(f"recipe/conf/{name}.conf", "num_iters=7\nrealign_iters=5\n")
    corpus = write_toy_corpus("corpus", range(10), each=50)
    command = [Path("recipe/run.sh").absolute(), "--corpus", corpus, "--systems=tri3", "--work-dir"]
    write("recipe/conf/tuning.conf", "max_hours=0.02\nlm_weights=10\npenalties=0,1\n")
    for jobs in (1, 2, 7):
        shell(*command, f"nj{jobs}", "--nj", jobs)
    assert products("nj1") == products("nj2") == products("nj7") != {}
    kill_a_worker_at_its_third_task(scheduler)
    write("recipe/cmd.sh", f"train_cmd={scheduler.scheduler.address}\ndecode_cmd=$train_cmd\n")
    shell(*command, "dask")
    assert len(scheduler.nthreads()) == 2
    assert products("dask") == products("nj1")

    shell(*command, "dask", "--systems=mono", "--snrs=10,clean", "--stop-stage=4", "--nj=2")
    assert "--cmd=run.pl" in Path("dask/exp/mono_mfcc_10/log/model.log").read_text()
    assert products("dask").items() > products("nj1").items()


@pytest.mark.slow
def test_relative_paths_and_errors_on_workers(scheduler):
    data = write_toy_data("data", [0])
    lines = [
        f"spk00-{n} " + ("{}" if n % 2 else "cat {} |").format(f"data/wav/spk00-{n}.wav")
        for n in range(8)
    ]
    write(data / "wav.scp", "\n".join(lines))
    shell("steps/make_mfcc.sh", "data")
    local = (data / "feats.ark").read_bytes()
    shell("steps/make_mfcc.sh", "--force", "--cmd", scheduler.scheduler.address, "data")
    assert (data / "feats.ark").read_bytes() == local
    shell("steps/export_wavs.sh", "--cmd", scheduler.scheduler.address, "data", "heard")
    assert len(list(Path("heard/wav").iterdir())) == 8
    write("broken.py", "def f(samples, rate): return 1 / 0")
    options = ("--cmd", scheduler.scheduler.address, "--front-end", "broken.py:f")
    assert "ZeroDivisionError" in shell("steps/make_feats.sh", *options, "data", ok=False)


@pytest.mark.slow
def test_slurm(toy):
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("needs Slurm's programs, and root")
    arguments = f"--num-iters 6 {toy}/train {toy}/lang"
    cli("train-mono", *arguments.split(), "local")
    step = f"'{ROOT}/steps/train_mono.sh' --nj 2 {arguments}"
    script = f"""
        {step} slurm --cmd 'slurm.pl --mem 2G --time 00:05:00 -p short --host 127.0.0.1'
        ! {step} refused --cmd 'slurm.pl -p absent --host 127.0.0.1'
    """
    command = ["unshare", "--net", ROOT / "tests/slurm.sh", "bash", "-ec", script]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert Path("slurm/model.npz").read_bytes() == Path("local/model.npz").read_bytes()
    assert "invalid partition" in done.stderr
    assert any("tls://127.0.0.1" in path.read_text() for path in Path("exp/log/jobs").glob("*.err"))
