"""Test hosts on one Linux machine. Each is a network namespace, and their network has no way to any other."""

import contextlib
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import psutil
import pytest

from tests.suites.execution.processes import wait_for


def _ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


class Host:
    def __init__(self, name, address, logs):
        self.name = name
        self.address = address
        self.log = logs / f"{name}.log"
        self.process = None

    def start(self, *command, own=None, **variables):
        """Its processes find an empty disk at the folder `own`, which is also their home and holds their caches."""
        if own is not None:
            script = 'mount -t tmpfs own "$0" && cd "$0" && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", script, own, *command]
            folders = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "PRIORBENCH_CACHE", "NUMBA_CACHE_DIR")
            variables |= dict.fromkeys(folders, str(own))
        with self.log.open("w") as log:
            command = ["ip", "netns", "exec", self.name, *map(os.fspath, command)]
            self.process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)

    def sees(self, path):
        return Path(f"/proc/{self.process.pid}/root{path}")

    def wait_until_it_says(self, words):
        wait_for(lambda: words in self.log.read_text() or self.process.poll() is not None)
        assert words in self.log.read_text()

    def lose(self):
        """As in a power cut: the link goes first, so that no other host is told."""
        _ip("-n", self.name, "link", "set", "eth0", "down")
        self.stop()

    def stop(self):
        for pid in _ip("netns", "pids", self.name).split():
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(int(pid)).kill()
        if self.process is not None:
            self.process.kill()
            self.process.wait()


@contextlib.contextmanager
def network(count, logs):
    """Yields hosts on one bridge, which the first has. Skips the test where they cannot be made."""
    if not all(map(shutil.which, ("ip", "unshare", "mount"))):
        pytest.skip("test hosts need Linux with iproute2")
    stem = f"priorbench-{uuid.uuid4().hex[:8]}"
    hosts = [Host(f"{stem}-{at}", f"10.77.0.{at + 1}", logs) for at in range(count)]
    with contextlib.ExitStack() as stack:
        try:
            for host in hosts:
                _ip("netns", "add", host.name)
                stack.callback(_ip, "netns", "delete", host.name)
                stack.callback(host.stop)
            _connect(hosts)
            _ip("netns", "exec", hosts[0].name, "unshare", "--mount", "mount", "-t", "tmpfs", "own", logs)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"test hosts need the right to make namespaces: {error.stderr.strip()}")
        yield hosts


def _connect(hosts):
    switch = ("-n", hosts[0].name, "link")
    _ip(*switch, "add", "switch", "up", "type", "bridge")
    for at, host in enumerate(hosts):
        _ip(*switch, "add", f"port{at}", "type", "veth", "peer", "name", "eth0", "netns", host.name)
        _ip(*switch, "set", f"port{at}", "master", "switch", "up")
        _ip("-n", host.name, "address", "add", f"{host.address}/24", "dev", "eth0")
        for link in ("lo", "eth0"):
            _ip("-n", host.name, "link", "set", link, "up")
