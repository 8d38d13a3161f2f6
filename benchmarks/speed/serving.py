"""Measure `nestner serve` on loopback: its throughput, its fairness, and the work that it drops.

    python -m benchmarks.speed.serving CORPUS

The clients share the machine with the server. The exit status is 1 if a row misses its target.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, takewhile

import psutil

import nestner

LEAST_SHARE_OF_PIPE = 0.7
MOST_SHARE_OF_LONG = 0.1
# Memory counts as flat if the last round leaves it this close to where the one before did.
MOST_GROWTH = 1.05
SECONDS_TO_ANSWER = 120
LONG_CHARACTERS = 1_000_000
ROUNDS = 3
DEPARTURES = 10

Row = tuple[str, str, bool]


@dataclass
class Server:
    process: psutil.Process
    port: int

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes())

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self._processes()) / 1e6

    def _processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children()]


@contextmanager
def started(*flags: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "nestner", "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            for line in process.stderr or ():
                if found := re.search(r"http://127\.0\.0\.1:(\d+)", said := said + line):
                    yield Server(psutil.Process(process.pid), int(found[1]))
                    return
            sys.exit(f"The server did not start.\n{said}")
        finally:
            process.terminate()


@dataclass
class Client:
    """Speaks HTTP directly: a client library would take more of the cores than the server."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def send(self, text: str) -> None:
        body = json.dumps({"texts": [text]}).encode()
        head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        self.writer.write(head % len(body) + body)

    async def receive(self) -> bytes:
        async with asyncio.timeout(SECONDS_TO_ANSWER):
            head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
            body = await self.reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if head.split()[1] != b"200":
            raise OSError(body[:200])
        return body

    async def seconds_for(self, text: str) -> float:
        start = time.perf_counter()
        self.send(text)
        body = await self.receive()
        seconds = time.perf_counter() - start
        if json.loads(body)["documents"][0]["text"] != text:
            raise OSError("the answer is for another text")
        return seconds

    async def turns(self) -> float:
        """How many turns the model has taken. A lone request takes one for each piece."""
        self.writer.write(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return float((await self.receive()).split(b"nestner_turn_seconds_count")[1].split()[0])


@asynccontextmanager
async def connected(server: Server) -> AsyncIterator[Client]:
    client = Client(*await asyncio.open_connection("127.0.0.1", server.port))
    try:
        yield client
    finally:
        client.writer.close()


@dataclass
class Load:
    seconds: float = 0
    words: int = 0
    errors: int = 0
    latencies: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)


async def apply_load(
    server: Server, texts: list[str], clients: int, seconds: float, load: Load
) -> None:
    stream, start = cycle(texts), time.perf_counter()

    async def keep_asking() -> None:
        try:
            async with connected(server) as client:
                while time.perf_counter() < start + seconds:
                    load.latencies.append(await client.seconds_for(text := next(stream)))
                    load.words += len(text.split())
        except (OSError, EOFError):
            load.errors += 1

    await asyncio.gather(*(keep_asking() for _ in range(clients)))
    load.seconds += time.perf_counter() - start
    load.megabytes.append(server.megabytes())


def pipe_speed(tagger: nestner.Tagger, texts: list[str], seconds: float) -> float:
    start = time.perf_counter()
    stream = takewhile(lambda _: time.perf_counter() < start + seconds, cycle(texts))
    words = sum(len(document.text.split()) for document in tagger.pipe(stream))
    return words / (time.perf_counter() - start)


def throughput(
    server: Server, tagger: nestner.Tagger, texts: list[str], clients: int, seconds: float
) -> Iterator[Row]:
    """A document a request. `pipe` and the server alternate, so a drift in speed cancels out."""
    list(tagger.pipe(texts))  # both sides start with warm caches
    asyncio.run(apply_load(server, texts, clients, seconds / ROUNDS / 2, Load()))
    load, speeds = Load(), []
    for _ in range(ROUNDS):
        speeds.append(pipe_speed(tagger, texts, seconds / ROUNDS / 2))
        asyncio.run(apply_load(server, texts, clients, seconds / ROUNDS, load))
    if len(load.latencies) < 2:
        sys.exit(f"Too little was answered to measure: {load.errors} errors.")
    served, piped = load.words / load.seconds, statistics.mean(speeds)
    percentiles = statistics.quantiles(load.latencies, n=100, method="inclusive")
    yield (
        f"Throughput with {clients} clients",
        f"{served / piped:.2f} of pipe's: {served:,.0f} against {piped:,.0f} words/s; "
        f"median {percentiles[49] * 1000:.0f} ms, 99th percentile {percentiles[98] * 1000:.0f} ms",
        served >= LEAST_SHARE_OF_PIPE * piped,
    )
    yield "Errors", f"{load.errors} of {len(load.latencies) + load.errors:,}", not load.errors
    sizes = ", ".join(f"{size:.0f}" for size in load.megabytes)
    is_flat = load.megabytes[-1] <= load.megabytes[-2] * MOST_GROWTH
    yield "Memory after each round", f"{sizes} MB", is_flat


async def fairness(server: Server, short: str, long: str) -> Row:
    """The slowest of the short requests that follow one another until the long one is answered."""
    async with connected(server) as first, connected(server) as second:
        behind = asyncio.create_task(first.seconds_for(long))
        waits = []
        while not (await asyncio.wait([behind], timeout=0.02))[0]:
            waits.append(await second.seconds_for(short))
    whole = behind.result()
    return (
        "A short request behind a 1 MB one",
        f"{max(waits) / whole:.3f} of its {whole:.1f} s: the slowest of {len(waits)} took "
        f"{max(waits) * 1000:.0f} ms, the median {statistics.median(waits) * 1000:.0f} ms",
        max(waits) < MOST_SHARE_OF_LONG * whole,
    )


async def dropped_work(server: Server, long: str) -> Row:
    """A mean over departures at different moments, since CPU time is counted in 10 ms ticks."""
    async with connected(server) as client:
        turns, cpu = await client.turns(), server.cpu_seconds()
        await client.seconds_for(long[: LONG_CHARACTERS // 4])
        piece = (server.cpu_seconds() - cpu) / (await client.turns() - turns)
    after = []
    for number in range(DEPARTURES):
        async with connected(server) as client:
            client.send(long)
            await asyncio.sleep(piece * (3 + number / DEPARTURES))
            cpu = server.cpu_seconds()
        await asyncio.sleep(piece * 6)
        after.append(server.cpu_seconds() - cpu)
    mean = statistics.mean(after)
    return (
        "CPU after the client has left",
        f"{mean / piece:.2f} of a piece's {piece * 1000:.0f} ms: a mean of {mean * 1000:.0f} ms "
        f"in {DEPARTURES} departures, and at most {max(after) * 1000:.0f} ms",
        mean <= piece,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="any file or folder that `nestner predict` reads")
    parser.add_argument("--model", default="genia")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=18, help="of load from the clients")
    parser.add_argument("--threads", type=int, default=1, help="of the server and of pipe alike")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    texts = [document.text for document in nestner.read(options.corpus)]
    paragraph = " ".join(texts) + " "
    long = (paragraph * (LONG_CHARACTERS // len(paragraph) + 1))[:LONG_CHARACTERS]
    tagger = nestner.load(options.model, threads=options.threads)
    flags = [f"--{name}={getattr(options, name)}" for name in ("model", "threads", "workers")]
    # JSON takes up to 12 bytes for a character.
    with started(*flags, f"--max-bytes={13 * LONG_CHARACTERS}") as server:
        rows = list(throughput(server, tagger, texts, options.clients, options.seconds))
        rows.append(asyncio.run(fairness(server, texts[0], long)))
        rows.append(asyncio.run(dropped_work(server, long)))
    for name, figure, is_met in rows:
        print(f"| {name} | {figure} | {'met' if is_met else 'MISSED'} |")
    return int(not all(is_met for *_, is_met in rows))


if __name__ == "__main__":
    sys.exit(main())
