"""`connote serve` beside ONNX Runtime behind FastAPI, or else under twice the load that it can take. Linux only.

python benches/serve.py TWEETS.csv [--overload SECONDS] [--threads N]
"""

import argparse
import asyncio
import itertools
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from command import CONNOTE, connote, distinct_texts, write_lines
from load import Answer, Client, closed_loop

PREDICT = "/v1/predict"
CLIENTS = 32


async def start(command: list[object]) -> tuple[subprocess.Popen[bytes], int]:
    """Runs `command` with a free port as its last argument, until it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (await Client(port).ask("/")).status:
        assert server.poll() is None, f"{command} did not start"
        await asyncio.sleep(0.2)
    return server, port


async def compare(port: int, tweets: list[str]) -> None:
    print("connote, 32 clients:", await closed_loop(port, PREDICT, tweets[:3000], CLIENTS))
    print("connote, 1 client:", await closed_loop(port, PREDICT, tweets[:500], 1))
    print("connote, 1 client, 256 texts a request:", await closed_loop(port, PREDICT, tweets[:5000], 1, 256))
    with tempfile.TemporaryDirectory() as folder:
        run = connote("predict", "-i", write_lines(Path(folder, "in.txt"), tweets[:5000]))
    print(f"the command line: {5000 / run.seconds:.0f} texts a second")
    peer, port = await start([sys.executable, Path(__file__).with_name("peer_server.py")])
    for path in ["/pooled", "/inline"]:
        await closed_loop(port, path, tweets[:50], 2)
        print(f"the peer's {path}, 32 clients:", await closed_loop(port, path, tweets[:3000], CLIENTS))
        print(f"the peer's {path}, 1 client:", await closed_loop(port, path, tweets[:500], 1))
    peer.terminate()


async def overload(server: subprocess.Popen[bytes], port: int, tweets: list[str], seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # With a margin, since a server with a full queue makes fuller batches than 32 clients do.
    rate = 2.5 * (await closed_loop(port, PREDICT, tweets[:2000], CLIENTS)).texts_per_second
    client, texts, statuses = Client(port), itertools.cycle(tweets), Counter[int]()
    waiting: set[asyncio.Task[Answer]] = set()

    def count(task: asyncio.Task[Answer]) -> None:
        waiting.discard(task)
        statuses[task.result().status] += 1

    probes: list[asyncio.Task[Answer]] = []
    megabytes, started, sent = [], time.perf_counter(), 0
    prober = Client(port)
    while (elapsed := time.perf_counter() - started) < seconds:
        for _ in range(int(elapsed * rate) - sent):
            task = asyncio.create_task(client.ask(PREDICT, [next(texts)]))
            task.add_done_callback(count)
            waiting.add(task)
            sent += 1
        if elapsed > len(probes):
            probes.append(asyncio.create_task(prober.ask("/health")))
            megabytes.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) // 256)
        await asyncio.sleep(0.01)

    health, in_flight = await asyncio.gather(*probes), list(waiting)
    server.terminate()
    last = Counter(answer.status for answer in await asyncio.gather(*in_flight))
    print(f"{rate:.0f} requests a second for {seconds} s, {sent / statuses[200]:.1f} times those served: {statuses}")
    print(f"/health: {Counter(probe.status for probe in health)}, slowest {max(p.seconds for p in health):.3f} s")
    print("MB at each tenth of the run:", megabytes[len(megabytes) // 10 - 1 :: max(1, len(megabytes) // 10)])
    print(f"in flight at SIGTERM: {dict(last)}; exit status {server.wait()}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path)
    parser.add_argument("--overload", type=int)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    tweets = distinct_texts(args.tweets)
    server, port = await start([CONNOTE, "--threads", args.threads, "serve", "--port"])
    try:
        await (overload(server, port, tweets, args.overload) if args.overload else compare(port, tweets))
    finally:
        server.terminate()


if __name__ == "__main__":
    asyncio.run(main())
