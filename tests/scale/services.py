"""SeaweedFS and a Trino cluster on loopback, from conda-forge's builds."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import boto3
import psutil
import trino

from support.process import ENVIRONMENT

CATALOG = Path(__file__).parents[2] / "docker/trino/spanscore.properties"
BUCKET = "traces"
HOST = "127.0.0.1"
# Explicit keys and a region, so that no SDK looks for an instance's metadata.
AWS = {
    "AWS_ACCESS_KEY_ID": "proof",
    "AWS_SECRET_ACCESS_KEY": "a-secret-for-the-proof",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
_START_SECONDS = 900
# Start-up matters more here than peak speed.
_JVM = ["-Xmx2G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]


def install(prefix):
    if (prefix / "bin/weed").exists() and (prefix / "opt/trino-server").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit(
            "The proof needs conda-forge's trino-server and seaweedfs. Install micromamba, or "
            "install those two into an environment and name its folder in LAKE_TOOLS."
        )
    print(f"Installing Trino and SeaweedFS (1 GB) into {prefix}", flush=True)
    verb = "install" if (prefix / "conda-meta").exists() else "create"
    packages = ["-c", "conda-forge", "trino-server=434", "seaweedfs"]
    subprocess.run(["micromamba", verb, "--yes", "--quiet", "-p", prefix, *packages], check=True)


def use_own_credentials():
    """For this process and its children, so that none of the user's AWS settings is in play."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "TRINO_"))]:
        del os.environ[name]
        ENVIRONMENT.pop(name, None)
    os.environ.update(AWS)


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [bound.getsockname()[1] for bound in sockets]


@contextmanager
def seaweedfs(tools, folder):
    """Yields the endpoint of an S3 store that has one empty bucket."""
    folder.mkdir()
    keys = {"accessKey": AWS["AWS_ACCESS_KEY_ID"], "secretKey": AWS["AWS_SECRET_ACCESS_KEY"]}
    user = {"name": "proof", "credentials": [keys], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = [
        *(f"-{name}={port}" for name, port in ports.items()),
        *(f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false", "-dir=."),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *("-master.volumeSizeLimitMB=512", "-volume.max=32"),
    ]
    endpoint = f"http://{HOST}:{ports['s3.port']}"
    client = boto3.client("s3", endpoint_url=endpoint)
    with _running([tools / "bin/weed", "server", *flags], folder) as process:
        _await(lambda: client.create_bucket(Bucket=BUCKET), {folder: process})
        _await(lambda: client.put_object(Bucket=BUCKET, Key="ready"), {folder: process})
        yield endpoint


@contextmanager
def trino_cluster(tools, folder, endpoint, workers):
    """Yields the coordinator's port. It does none of the work, unless there are no workers."""
    home = tools / "opt/trino-server"
    (folder / "plugin").mkdir(parents=True)
    (folder / "plugin/delta-lake").symlink_to(home / "plugin/delta-lake")
    environment = {"AWS_ENDPOINT_URL": endpoint, "TRINO_METASTORE_DIR": str(folder / "metastore")}
    ports, nodes = free_ports(1 + workers), {}
    with ExitStack() as running:
        for number, port in enumerate(ports):
            node = folder / f"node-{number}"
            _configure(node, port, ports[0], alone=not workers)
            java = [tools / "bin/java", *_JVM, "-cp", home / "lib/*", "-Dconfig=config.properties"]
            command = [*java, "io.trino.server.TrinoServer"]
            nodes[node] = running.enter_context(_running(command, node, environment))
        for port in ports:
            _await(lambda port=port: _has_started(port), nodes)
        active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
        _await(lambda: ask_trino(ports[0], active) == [[len(ports)]], nodes)
        yield ports[0]


def ask_trino(port, sql):
    with trino.dbapi.connect(HOST, port, user="proof", max_attempts=1) as connection:
        return connection.cursor().execute(sql).fetchall()


def _configure(node, port, coordinator, alone):
    settings = {
        "node.id": node.name,
        "node.environment": "proof",
        "node.bind-ip": HOST,
        "node.internal-address": HOST,
        "coordinator": port == coordinator,
        "http-server.http.port": port,
        "http-server.log.enabled": False,
        "discovery.uri": f"http://{HOST}:{coordinator}",
        "plugin.dir": node.parent / "plugin",
        "catalog.config-dir": node / "catalog",
    }
    if port == coordinator:
        settings["node-scheduler.include-coordinator"] = alone
    (node / "catalog").mkdir(parents=True)
    # conda-forge has Trino 434, which knows the S3 file system by its older name.
    catalog = CATALOG.read_text().replace("fs.s3.enabled", "fs.native-s3.enabled")
    (node / "catalog" / CATALOG.name).write_text(catalog)
    (node / "config.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))


def _has_started(port):
    with urlopen(f"http://{HOST}:{port}/v1/info", timeout=10) as reply:
        return not json.load(reply)["starting"]


@contextmanager
def _running(command, folder, environment=None):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | (environment or {}), stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _await(ready, processes):
    deadline = time.monotonic() + _START_SECONDS
    while True:
        with suppress(Exception):
            if ready():
                break
        for folder, process in processes.items():
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{folder.name} did not start:\n{(folder / 'log').read_text()[-4000:]}")
        time.sleep(1)
    for folder, process in processes.items():
        for listener in psutil.Process(process.pid).net_connections():
            if listener.status == psutil.CONN_LISTEN and not listener.laddr.ip.endswith(HOST):
                sys.exit(f"{folder.name} listens on {listener.laddr}, which is not loopback.")
