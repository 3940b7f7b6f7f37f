"""Real Chromium, and the release build of connote."""

import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="session")
def connote():
    return lambda *arguments: subprocess.run([ROOT / "target/release/connote", *arguments], check=True)


@pytest.fixture(scope="session")
def serve():
    """Starts a server with the given options, and gives its address."""
    servers = []

    def start(*options):
        command = [ROOT / "target/release/connote", "serve", "--port=0", *options]
        servers.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return servers[-1].stderr.readline().split()[-1]

    yield start
    for server in servers:
        server.terminate()
        assert server.wait() == 0
