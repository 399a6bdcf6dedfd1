"""A real S3 server on the loopback interface. Run this file to install it, with micromamba."""

import json
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

HOME = Path(__file__).parents[1] / ".venv" / "seaweedfs"
BUCKET = "history"
SECRET = "made-up-secret"
#: By access key.
RIGHTS = {"writer": ["Read", "Write", "List"], "reader": ["Read", "List"]}
_PARTS = ("master", "volume", "filer", "s3")


def program():
    return shutil.which("weed", path=HOME / "bin") or shutil.which("weed")


def install():
    if program():
        return
    if not shutil.which("micromamba"):
        sys.exit("Install micromamba, or put SeaweedFS's `weed` on the PATH.")
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", HOME]
    subprocess.run([*create, "--channel", "conda-forge", "seaweedfs"], check=True)


def variables(endpoint, key="writer"):
    return {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@contextmanager
def serving(folder):
    """The address of a server with one empty bucket."""
    identities = [
        {"name": key, "actions": rights, "credentials": [{"accessKey": key, "secretKey": SECRET}]}
        for key, rights in RIGHTS.items()
    ]
    (folder / "keys.json").write_text(json.dumps({"identities": identities}))
    ports = dict(zip(_PARTS, _free_ports(), strict=True))
    flags = {f"{part}.port": port for part, port in ports.items()} | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 30,
        "s3": "true",
        "s3.config": "keys.json",
        "s3.port.iceberg": 0,
    }
    command = [program(), "server", *(f"-{flag}={value}" for flag, value in flags.items())]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        _make_bucket(server, ports, folder / "log")
        yield f"http://127.0.0.1:{ports['s3']}"
    finally:
        server.kill()  # a polite stop takes a quarter of a minute
        server.wait()
        for port in (port + above for port in ports.values() for above in (0, 10_000)):
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink()


def _free_ports():
    """Each part also listens 10,000 higher. All lie below the ports that the system hands out."""
    while True:
        ports = random.SystemRandom().sample(range(12_000, 20_000), len(_PARTS))
        with suppress(OSError), ExitStack() as stack:
            for port in (*ports, *(port + 10_000 for port in ports)):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return ports


def _make_bucket(server, ports, log):
    """A bucket is a folder of the filer, which asks for no signature."""
    request = Request(f"http://127.0.0.1:{ports['filer']}/buckets/{BUCKET}/", method="POST")
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", ports["s3"]), 1).close()
            build_opener(ProxyHandler({})).open(request, timeout=10).close()
            return
        time.sleep(0.1)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


if __name__ == "__main__":
    install()
