"""Throughput on two cores against one, beside what the machine gives the peer."""

import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx

from benchmarks.data import voices
from benchmarks.peer import Peer
from benchmarks.server import CORES, Server, serving
from engine.audio.decoding import full_scale

_CALLERS = 8
_TURNS = 27  # on a shared host, a request's cost can change by half from one turn to the next


class Rates(NamedTuple):
    """Clips a second, as medians of the turns."""

    one_core: float
    threads: float
    processes: float
    one_peer: float
    two_peers: float


def throughput(data_dir: Path, wavs: list[bytes], *, with_network: bool) -> Rates:
    """The peer takes its turns too: virtual cores share hardware, so what a second one gives varies."""
    with (
        serving(data_dir, with_network=with_network) as one,
        serving(data_dir, with_network=with_network, n_cores=2) as threads,
        serving(data_dir, with_network=with_network, n_cores=2, workers=2) as processes,
        ProcessPoolExecutor(2) as peers,
    ):
        turns = [
            (
                *(_rate(server, wavs) for server in (one, threads, processes)),
                *(sum(peers.map(_peer_rate, CORES[-n_cores:])) for n_cores in (1, 2)),
            )
            for _ in range(1 + _TURNS)
        ]
    return Rates(*map(median, zip(*turns[1:], strict=True)))  # the first fills caches


def _rate(server: Server, wavs: list[bytes]) -> float:
    """The callers share the server's cores, so they do as little as they can.

    Each request opens a connection, as separate callers would. A kept one stays with one process.
    """
    url, key = httpx.URL(server.url), {"Authorization": f"Bearer {server.key}"}
    forms = [httpx.Request("POST", url, files={"audio": wav}, headers=key) for wav in wavs]
    requests = [(form.read(), dict(form.headers)) for form in forms]

    def send(request: tuple[bytes, dict[str, str]]) -> None:
        with closing(HTTPConnection(url.host, url.port)) as connection:
            connection.request("POST", "/v1/identify", *request)
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                raise SystemExit(f"A request failed: {body!r}")

    with ThreadPoolExecutor(_CALLERS) as pool:
        start = time.perf_counter()
        list(pool.map(send, requests))
        return len(requests) / (time.perf_counter() - start)


def _peer_rate(core: int) -> float:
    os.sched_setaffinity(0, [core])
    peer, clips = Peer(), [full_scale(samples) for _, samples in voices().probes(3)[:40]]
    start = time.perf_counter()
    for clip in clips:
        peer.embed(clip)
    return len(clips) / (time.perf_counter() - start)
