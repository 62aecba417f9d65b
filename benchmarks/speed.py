"""Whole requests over HTTP against the peer's one embedding, taken in turns: `python -m benchmarks.speed`.

Linux only, on at least two cores. The server is held to one core, and the peer runs on another.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np

from app.client import Client
from benchmarks.crowd import add_crowd
from benchmarks.data import data_folder, voices
from benchmarks.load import throughput
from benchmarks.peer import Peer
from benchmarks.server import BREVOX, CORES, Server, serving
from benchmarks.tables import percent, print_table
from engine.audio.channels import telephone
from engine.audio.clip import listen
from engine.audio.decoding import full_scale, to_wav
from engine.errors import BadAudio

Row = list[str]
Call = Callable[[int], object]


def spoken_probes(seconds: float, count: int) -> list[tuple[str, bytes]]:
    """Probes of many speakers, as names and WAV files."""
    probes, found = voices().probes(seconds), []
    for index in np.random.default_rng(0).permutation(len(probes)):
        speaker, samples = probes[index]
        with suppress(BadAudio):
            listen(samples)
            found.append((voices().names[speaker], to_wav(samples)))
        if len(found) == count:
            break
    return found


def in_turns(calls: Mapping[str, Call], n_rounds: int) -> dict[str, float]:
    """Median milliseconds of each call, and of the peer. Taking turns shares out the machine's moods."""
    peer, clips = Peer(), [full_scale(samples) for _, samples in voices().probes(3)[:n_rounds]]
    calls = {"peer": lambda n: peer.embed(clips[n]), **calls}
    times: dict[str, list[float]] = {title: [] for title in calls}
    for n in range(n_rounds):
        for title, call in calls.items():
            start = time.perf_counter()
            call(n)
            times[title].append(1000 * (time.perf_counter() - start))
    return {title: median(each) for title, each in times.items()}


def against_peer(times: Mapping[str, float]) -> list[Row]:
    return [[title, f"{ms:.1f} ms", f"{ms / times['peer']:.2f} × peer"] for title, ms in times.items()]


def main_requests(built_in: Client, networked: Client) -> list[Row]:
    wavs = [wav for _, wav in spoken_probes(3, 50)]
    calls: dict[str, Call] = {
        "Identify, built-in systems": lambda n: built_in.identify(wavs[n]),
        "Identify, with the network": lambda n: networked.identify(wavs[n]),
        "Identify, `method=hc`, built-in": lambda n: built_in.identify(wavs[n], method="hc"),
        "Identify, `method=hc`, with the network": lambda n: networked.identify(wavs[n], method="hc"),
        "Enrol, built-in": lambda n: built_in.enroll(f"new {n}", wavs[n], gallery="new-built-in"),
        "Enrol, every system and band": lambda n: networked.enroll(f"new {n}", wavs[n], gallery="new"),
    }
    return against_peer(in_turns(calls, len(wavs)))


def other_requests(server: Server) -> list[Row]:
    client, formats = server.client, data_folder() / "formats" / "same-voice"
    short, usual = spoken_probes(1, 15), spoken_probes(3, 65)
    long = [to_wav(np.concatenate(clips)[: 15 * 16_000]) for clips in voices().probe_clips]
    calls_by_phone = [
        to_wav((telephone(clips[0][:48_000]) * 20_000).astype(np.int16))
        for clips in voices().probe_clips[:15]
    ]
    client.enroll("many", *(wav for _, wav in usual[15:]), gallery="many")
    client.enroll("some", *(wav for _, wav in usual[15:24]), gallery="some")
    doomed = [speaker.id for speaker in client.speakers(gallery="new")]

    def command(*arguments: str) -> None:
        subprocess.run([BREVOX, *arguments], env=server.environment, capture_output=True, check=True)

    calls: dict[str, Call] = {
        "Identify 1 s": lambda n: client.identify(short[n][1]),
        "Identify 15 s": lambda n: client.identify(long[n]),
        "Identify 3 s by telephone": lambda n: client.identify(calls_by_phone[n]),
        "Identify 4 s of MP3": lambda n: client.identify(formats / "cover-art.mp3"),
        "Identify 4 s of WebM": lambda n: client.identify(formats / "browser-live.webm"),
        "Verify 3 s": lambda n: client.verify(*usual[n]),
        "Enrol 15 s": lambda n: client.enroll(f"long {n}", long[n], gallery="long"),
        "Add a sample to about 12": lambda n: client.enroll("some", usual[n][1], gallery="some"),
        "Add a sample to 50": lambda n: client.enroll("many", usual[n][1], gallery="many"),
        "List 138 speakers": lambda n: list(client.speakers()),
        "Delete a speaker": lambda n: client.request("DELETE", f"/v1/speakers/{doomed[n]}"),
        "`brevox --help`": lambda n: command("--help"),
        "`brevox identify`, 4 s": lambda n: command(
            "identify", "--closed-set", str(formats / "reference.wav")
        ),
    }
    return against_peer(in_turns(calls, 7))


def under_load(data_dir: Path, *, with_network: bool) -> Row:
    wavs = [wav for _, wav in spoken_probes(3, 60 if with_network else 200)]
    rates = throughput(data_dir, wavs, with_network=with_network)
    return [
        f"Throughput on two cores, {'with the network' if with_network else 'built-in'}",
        f"{rates.one_core:.0f} a second on one",
        f"{rates.threads / rates.one_core:.2f} × in one process, "
        f"{rates.processes / rates.one_core:.2f} × with `--workers 2`; "
        f"two peers {rates.two_peers / rates.one_peer:.2f} ×",
    ]


def start_up(title: str, server: Server, wav: bytes, gallery: str | None = None) -> Row:
    server.client.identify(wav, gallery=gallery)
    return [title, f"{time.perf_counter() - server.started_at:.1f} s", ""]


def large_gallery(data_dir: Path, size: int) -> list[Row]:
    add_crowd(data_dir, "crowd", size - len(voices().names))
    probes, rows = spoken_probes(3, 200), []
    for with_network in True, False:
        systems = "with the network" if with_network else "built-in"
        with serving(data_dir, with_network=with_network) as server:
            rows.append(start_up(f"Start with {size:,}, {systems}", server, probes[0][1], "crowd"))
            server.enroll_benchmark_speakers("crowd")  # the second time, this changes nothing
            rows += _among_many(server, f"{size:,}, {systems}", probes)
    gigabytes = sum(file.stat().st_size for file in data_dir.iterdir()) / 1e9
    return [*rows, [f"Store with {size:,}, without their audio", f"{gigabytes:.1f} GB", ""]]


def _among_many(server: Server, title: str, probes: list[tuple[str, bytes]]) -> list[Row]:
    def is_lost(name: str, wav: bytes) -> bool:
        explained = server.client.identify(wav, gallery="crowd", explain=True).explanation
        return explained is None or name not in [each.name for each in explained.rounds[0].survivors]

    calls: dict[str, Call] = {
        "few": lambda n: server.client.identify(probes[n][1]),
        "many": lambda n: server.client.identify(probes[n][1], gallery="crowd"),
    }
    times = in_turns(calls, len(probes))
    lost = [is_lost(*probe) for probe in probes]
    return [
        [
            f"Identify among {title}",
            f"{times['many']:.1f} ms",
            f"{times['many'] / times['few']:.2f} × among 138",
        ],
        [
            "… right speaker lost by the shortlist",
            f"{percent(sum(lost) / len(lost))} %",
            f"of {len(lost)} probes",
        ],
        ["… memory of the process", f"{server.memory_mb():.0f} MB", ""],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speakers", type=int, default=100_000, help="the large gallery's size; 0 skips it")
    options, header = parser.parse_args(), ["", "Measured", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        data_dir, plain_dir = Path(folder) / "networked", Path(folder) / "built-in"
        os.sched_setaffinity(0, CORES[:1])
        with (
            serving(data_dir, with_network=True) as networked,
            serving(plain_dir, with_network=False) as built_in,
        ):
            networked.enroll_benchmark_speakers()
            built_in.enroll_benchmark_speakers()
            print_table("3 s, 138 speakers", header, main_requests(built_in.client, networked.client))
            print_table("Other calls, with the network", header, other_requests(networked))
        os.sched_setaffinity(0, CORES)
        wav = spoken_probes(3, 1)[0][1]
        with serving(data_dir, with_network=True, n_cores=2) as server:
            rows = [start_up("Second start, to first answer", server, wav)]
        rows += [under_load(data_dir, with_network=True), under_load(plain_dir, with_network=False)]
        print_table("Start and load", header, rows)
        if options.speakers:
            print_table("A large gallery", header, large_gallery(data_dir, options.speakers))


if __name__ == "__main__":
    main()
