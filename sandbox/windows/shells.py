"""A pool of warm PowerShell processes. Starting one takes seconds; a fresh runspace in one takes a fraction."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sandbox.tools import NO_TELEMETRY, ToolError, find_tool, require_sandbox

_HOST_SCRIPT = Path(__file__).with_name("host.ps1")
# Recompiling hot code in the background costs a third of the CPU time, and a host does not live to repay it.
_RUNTIME_SETTINGS = {
    "DOTNET_TieredCompilation": "0",
    "DOTNET_JITMinOpts": "1",  # Nor does it repay optimising the code that it compiles for each script.
    "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0",
    "DOTNET_gcConcurrent": "0",
    "DOTNET_GCgen0size": "0x2000000",
    "DOTNET_EnableDiagnostics": "0",
    "DOTNET_EnableWriteXorExecute": "0",  # Mapping compiled code twice costs a further fifth.
    "POWERSHELL_DIAGNOSTICS_OPTOUT": "1",  # Otherwise each host leaves a socket in the temporary folder.
}
# Each leaves its runspace in the process's memory.
_MOST_POWER_CUTS = 25
_SECONDS_TO_EXIT = 10


class ShellDied(ToolError):
    """A PowerShell process has ended although nothing in the simulation asked for that."""


class Shell:
    """One `host.ps1`. It ends when its standard input closes, so it cannot outlive this process."""

    def __init__(self) -> None:
        require_sandbox()
        self._process = subprocess.Popen(
            [find_tool("pwsh"), "-NoProfile", "-NonInteractive", "-File", _HOST_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | NO_TELEMETRY | _RUNTIME_SETTINGS,
            # Ctrl-C is for the run, which lets its scripts end.
            start_new_session=True,
        )
        self._power_cuts = 0
        self._was_killed = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: Mapping[str, Any]) -> dict[str, Any] | None:
        """None after `kill`, a power cut, or the script's own time limit. Any other death raises ShellDied."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(job).encode() + b"\n")
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()).endswith(b"\n"):
            if self._was_killed:
                return None
            raise self._death(last_words=line.decode(errors="replace"))
        if (answer := dict(json.loads(line))).keys().isdisjoint(("power_cut", "time_up")):
            return answer
        if "time_up" in answer or not self._outlive_power_cut(Path(job["lab"]["drive"])):
            self.kill()
        return None

    def _death(self, last_words: str) -> ShellDied:
        """It waits for the exit status, which a kill of our own would replace."""
        try:
            status = self._process.wait(_SECONDS_TO_EXIT)
            how = f"ended with exit status {status}" + (f" ({signal.strsignal(-status)})" if status < 0 else "")
        except subprocess.TimeoutExpired:
            how = "closed its output"
        said = f" It said: {last_words}" if last_words else ""
        return ShellDied(
            f"The sandbox's PowerShell process {self._process.pid} {how}, which the sandbox did not ask for. "
            f"What the simulated nodes showed since then cannot be trusted, so run it again.{said}"
        )

    def _outlive_power_cut(self, drive: Path) -> bool:
        """Puts copies in place of the files that the dead script holds open, which frees their locks. Linux only."""
        self._power_cuts += 1
        handles = Path(f"/proc/{self._process.pid}/fd")
        if self._power_cuts > _MOST_POWER_CUTS or not handles.is_dir():
            return False
        for handle in handles.iterdir():
            with suppress(FileNotFoundError):
                if (held := handle.readlink()).is_relative_to(drive.resolve()) and held.is_file():
                    Path(shutil.copy2(held, f"{held}.freed")).replace(held)
        return True

    def kill(self) -> None:
        self._was_killed = True
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(BrokenPipeError):
                pipe.close()


class Call:
    """One job's claim on a shell, which another thread can end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.started: float | None = None
        self.ended = False
        self.shell: Shell | None = None


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[Shell] = []
        self._busy: set[Shell] = set()
        self._changed = threading.Condition()

    def warm_up(self) -> None:
        with self._changed:
            if not self._idle and not self._busy:
                self._idle.append(Shell())

    def run(self, call: Call, job: Mapping[str, Any]) -> dict[str, Any] | None:
        """None if the call was ended, or the machine lost its power. Raises ShellDied."""
        with self._changed:
            self._changed.wait_for(lambda: call.ended or len(self._busy) < self._size)
            if call.ended:
                return None
            shell = call.shell = self._idle.pop() if self._idle else Shell()
            self._busy.add(shell)
            call.started = time.time()
        try:
            return shell.ask(job)
        except BaseException:
            shell.kill()
            raise
        finally:
            with self._changed:
                call.shell = None
                self._busy.remove(shell)
                if shell.is_alive:
                    self._idle.append(shell)
                else:
                    shell.close()
                self._changed.notify_all()

    def end(self, call: Call) -> None:
        with self._changed:
            call.ended = True
            if call.shell:
                call.shell.kill()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().close()


POOL = Pool(min(max(os.process_cpu_count() or 1, 2), 4))
atexit.register(POOL.close)
