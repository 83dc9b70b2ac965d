"""Blob storage. Azurite is slow to start, so the sandboxes of a process share one, each with an account of its own."""

import atexit
import base64
import contextlib
import json
import os
import secrets
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from azure.core.exceptions import AzureError
from azure.storage.blob import BlobServiceClient

from sandbox.azure.identity import StaticCredential
from sandbox.azure.tls import LOOPBACK, issue_certificate
from sandbox.tools import ToolError, find_tool

CONTAINERS = ("records", "reports", "packages")
# Azurite learns its accounts from one variable at start-up, and Windows holds a variable to 32,767 characters.
_ACCOUNTS = 600
_LOADERS = 4


class Azurite:
    """Starts in the background. Its scratch folder goes when it does, even if this process is killed."""

    _current: "Azurite | None" = None
    _choosing = threading.Lock()

    def __init__(self) -> None:
        node, script = find_tool("node"), find_tool("azurite")
        self.scratch = Path(tempfile.mkdtemp(prefix="rackready-"))
        self.certificate = issue_certificate(self.scratch)
        self._unused = [f"lab{number}" for number in range(_ACCOUNTS, 0, -1)]
        self._url: str | None = None
        self._talking = threading.Lock()
        key = base64.b64encode(secrets.token_bytes(18)).decode()
        variables = {name: value for name, value in os.environ.items() if not name.startswith("AZURITE_")}
        variables["AZURITE_ACCOUNTS"] = ";".join(f"{account}:{key}" for account in self._unused)
        options = [f"--blobHost={LOOPBACK}", "--blobPort=0", "--blobKeepAliveTimeout=3600", "--oauth=basic"]
        options += [f"--cert={self.certificate.public}", f"--key={self.certificate.key}"]
        options += ["--silent", "--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry"]
        self._process = subprocess.Popen(
            [node, Path(__file__).with_name("azurite.js"), self.scratch, script, *options],
            cwd=self.scratch,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            # Out of reach of Ctrl-C: a cancelled run still writes its report.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        atexit.register(self._stop)

    @classmethod
    def new_account(cls) -> "StorageAccount":
        with cls._choosing:
            if not (cls._current and cls._current._unused and cls._current._process.poll() is None):
                cls._current = cls()
            return StorageAccount(cls._current, cls._current._unused.pop())

    def wait_for_url(self) -> str:
        with self._talking:
            self._url = self._url or self._read_until("successfully listens on").split()[-1]
            return self._url

    def order(self, account: str, **order: object) -> None:
        """`azurite.js` lists the orders."""
        with self._talking:
            print(json.dumps({"account": account} | order), file=self._process.stdin, flush=True)
            self._read_until("order taken")

    def _read_until(self, text: str) -> str:
        said = ""
        for line in self._process.stdout or ():
            if text in line:
                return line
            said += line
        raise ToolError(f"Azurite stopped unexpectedly. {said}".strip())

    def _stop(self) -> None:
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()


class StorageAccount:
    def __init__(self, azurite: Azurite, name: str) -> None:
        self.azurite = azurite
        self.name = name

    @property
    def url(self) -> str:
        return f"{self.azurite.wait_for_url()}/{self.name}"

    def create_containers(self) -> None:
        with self._client() as client:
            for container in CONTAINERS:
                client.create_container(container)

    def delete_containers(self) -> None:
        """Keeps Azurite's searches short. If Azurite has died, that has happened already."""
        with contextlib.suppress(AzureError, ToolError, OSError), self._client() as client:
            self.fail_next(0, 503)
            for container in CONTAINERS:
                client.delete_container(container)

    def fail_next(self, requests: int, status: int) -> None:
        self.azurite.order(self.name, outage={"requests": requests, "status": status})

    def keep_in(self, folder: Path) -> None:
        """Loads the blobs that the folder holds, and from then on has each write repeated there."""
        files = [file for container in CONTAINERS for file in (folder / container).rglob("*") if file.is_file()]

        def load(file: Path) -> None:
            with file.open("rb") as content:
                client.get_blob_client(*file.relative_to(folder).as_posix().split("/", 1)).upload_blob(content)

        with self._client() as client, ThreadPoolExecutor(_LOADERS) as pool:
            list(pool.map(load, files))
        self.azurite.order(self.name, folder=str(folder))

    def _client(self) -> BlobServiceClient:
        authority = str(self.azurite.certificate.authority)
        return BlobServiceClient(
            self.url, StaticCredential(), connection_verify=authority, retry_total=0, use_env_settings=False
        )
