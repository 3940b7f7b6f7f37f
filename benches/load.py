"""A light HTTP client for loading a server on loopback, since it shares the cores with that server."""

import asyncio
import itertools
import json
import time
from typing import NamedTuple


class Answer(NamedTuple):
    # 0 if the connection was refused or lost.
    status: int
    sent_at: float
    seconds: float


class Client:
    """Keeps its connections open, and opens another whenever all are in use. The server may close idle ones."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def ask(self, path: str, texts: list[str] | None = None) -> Answer:
        body = json.dumps({"texts": texts}).encode() if texts else b""
        head = f"{'POST' if texts else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        status, start = 0, time.perf_counter()
        while self.idle and self.idle[-1][0].at_eof():
            self.idle.pop()[1].close()
        try:
            reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            response = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(response.split(b"content-length:")[1].split()[0]))
            status = int(response[9:12])
            self.idle.append((reader, writer))
        except (OSError, asyncio.IncompleteReadError):
            pass
        return Answer(status, start, time.perf_counter() - start)


class Figures(NamedTuple):
    texts_per_second: float
    median_ms: float
    p99_ms: float


async def closed_loop(port: int, path: str, texts: list[str], clients: int, batch: int = 1) -> Figures:
    """Sends every text once. Each client waits for its answer before it asks again."""
    client, source, times = Client(port), iter(texts), []

    async def keep_asking() -> None:
        while some := list(itertools.islice(source, batch)):
            answer = await client.ask(path, some)
            assert answer.status == 200, answer
            times.append(1000 * answer.seconds)

    start = time.perf_counter()
    await asyncio.gather(*(keep_asking() for _ in range(clients)))
    times.sort()
    return Figures(len(texts) / (time.perf_counter() - start), times[len(times) // 2], times[len(times) * 99 // 100])
