"""A real `brevox serve` to measure."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from app.client import Client
from app.settings import Settings
from benchmarks.data import network_file, voices
from engine.audio.decoding import to_wav

BREVOX = str(Path(sys.executable).with_name("brevox"))
CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Server:
    client: Client
    url: str
    key: str
    pid: int
    environment: dict[str, str]
    started_at: float

    def memory_mb(self) -> float:
        """The resident set, as Linux reports it."""
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def enroll_benchmark_speakers(self, gallery: str | None = None) -> None:
        for name, samples in voices().enrolments(3).items():
            self.client.enroll(name, to_wav(samples), gallery=gallery)


@contextmanager
def serving(data_dir: Path, *, with_network: bool, n_cores: int = 1, workers: int = 1) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BREVOX_")} | {
        "BREVOX_DATA_DIR": str(data_dir),
        "BREVOX_EMBEDDING_MODEL": str(network_file()) if with_network else "none",
    }
    cores = ",".join(map(str, CORES[-n_cores:]))
    command = [
        "taskset",
        "-c",
        cores,
        BREVOX,
        "serve",
        f"--port={port}",
        f"--workers={workers}",
        "--no-worker",
    ]
    url, started_at = f"http://127.0.0.1:{port}", time.perf_counter()
    data_dir.mkdir(exist_ok=True)
    with (
        (log_file := data_dir / f"{port}.log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            with httpx.Client(trust_env=False, timeout=120) as http:
                while log_file.read_text().count("Systems ready") < workers or not _is_healthy(http, url):
                    if process.poll() is not None:
                        raise SystemExit(f"The service did not start:\n{log_file.read_text()}")
                    time.sleep(0.02)
            key = Settings(data_dir=data_dir, admin_key=None).find_admin_key() or ""
            with Client(url, key) as client:
                yield Server(client, url, key, process.pid, environment, started_at)
        finally:
            process.terminate()


def _is_healthy(http: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return http.get(f"{url}/health").is_success
    return False
