#!/usr/bin/env python3
"""Work on rackready with nothing installed but Python 3.10 or later. What else it needs goes into .tools/.

python dev.py demo            a whole run on a simulated site
python dev.py test [ARGS]     every check that needs no root; with ARGS, only pytest ARGS
python dev.py servers [ARGS]  as root on Debian: the tests against real servers, whose packages it installs
python dev.py cli ARGS        rackready ARGS
python dev.py bench [ARGS]    the benchmarks
python dev.py run CMD [ARGS]  any program of the environment, such as: run ruff format
"""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import NoReturn

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("dev.py needs Python 3.10 or later.")

from sandbox import tools

ROOT = Path(__file__).resolve().parent
HOME = (ROOT / ".tools").resolve()  # Worktrees can share one through a link.
REQUIREMENTS = ROOT / "requirements.txt"
CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-logo"])
# Whole runs spend some of their time waiting, so two cores keep four workers busy.
# Each takes whole files, in order, so that a file's fixtures and scripts are warmed up once.
SUITE = ["pytest", "--numprocesses=4", "--dist=loadfile", "--no-loadscope-reorder"]
BESIDE = ThreadPoolExecutor()


def project_pins() -> list[str]:
    """The sandbox extra and the dev group. Python 3.10 has no TOML reader, so each is matched on its own line."""
    return re.findall(r'^ +"([\w.-]+==[^"]+)",$', (ROOT / "pyproject.toml").read_text(encoding="utf-8"), re.MULTILINE)


def provide_installer() -> Path:
    """py-rattler, for the Python that runs this file."""
    folder = HOME / "installer"
    pin = next(pin for pin in project_pins() if pin.startswith("py-rattler=="))

    def install() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            python = Path(sys.executable)
            if not importlib.util.find_spec("pip"):
                advice = "This Python has no pip. On Debian and Ubuntu: apt install python3-venv"
                tools.run_installer([python, "-m", "venv", scratch], os.environ, advice)
                python = tools.program_in(Path(scratch), "python") or python
            quiet = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_ROOT_USER_ACTION": "ignore"}
            options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--target", str(folder)]
            tools.run_installer([python, "-m", "pip", "install", *options, pin], os.environ | quiet)

    tools.install_once(folder / ".installed", [pin], pin, install)
    return folder


def provide_python() -> Path:
    prefix = tools.provide(tools.PYTHON, provide_installer)
    pins = project_pins()

    def install() -> None:
        uv = tools.program_in(prefix, "uv") or "uv"
        tools.run_installer([uv, "pip", "install", "--python", prefix, "-r", REQUIREMENTS, *pins], os.environ)

    wanted = [REQUIREMENTS.read_text(encoding="utf-8"), *pins]
    tools.install_once(prefix / ".packages", wanted, "the Python packages", install)
    return prefix


def enter_environment(*toolsets: tools.Toolset) -> None:
    os.environ[tools.HOME_VARIABLE] = str(HOME)
    python = provide_python()
    for prefix in [*(tools.provide(toolset, provide_installer) for toolset in toolsets), python]:
        os.environ.update(tools.activated(prefix))
    for name in ("PYTHONHOME", "PYTHONDONTWRITEBYTECODE"):  # Start-up relies on cached bytecode.
        os.environ.pop(name, None)
    # Import from this checkout, and never from the caller's folder or their own packages.
    os.environ.update(PYTHONPATH=str(ROOT), PYTHONSAFEPATH="1", PYTHONNOUSERSITE="1")


def located(command: list[str]) -> list[str]:
    if not (program := shutil.which(command[0])):
        raise tools.ToolError(f"There is no program named {command[0]}.")
    return [program, *command[1:]]


def become(command: list[str]) -> NoReturn:
    """Hand over the terminal, the signals and the exit code."""
    command = located(command)
    if sys.platform == "win32":  # It has no exec, and the console sends Ctrl-C to the child as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def provide_powershell() -> None:
    subprocess.call(located(["python", "-c", "from sandbox.tools import find_tool; find_tool('pwsh')"]))


def servers(pytest_arguments: list[str]) -> NoReturn:
    """Nothing can be downloaded inside the namespace, so every tool is installed first."""
    enter_environment(tools.NODE)
    provide_powershell()
    become(["python", "-m", "tests.servers", *pytest_arguments])


def start(command: list[str]) -> Future[subprocess.CompletedProcess[bytes]]:
    """Runs the command beside what follows, and keeps its output."""
    command, variables = located(command), dict(os.environ)
    return BESIDE.submit(
        lambda: subprocess.run(command, cwd=ROOT, env=variables, stdout=PIPE, stderr=STDOUT, check=False)
    )


def test(pytest_arguments: list[str]) -> NoReturn:
    enter_environment(tools.NODE, tools.CHECKS)
    provide_powershell()
    become(["python", "-m", "pytest", *pytest_arguments])


def check_everything() -> NoReturn:
    """The static checks run beside the tools' installation and the tests, and speak last."""
    enter_environment()
    checks = {" ".join(command): start(command) for command in CHECKS}
    # In a new checkout, every worker would otherwise compile the same modules at the same time.
    compiling = [] if (ROOT / "tests" / "__pycache__").exists() else [start(["pytest", "--collect-only"])]
    enter_environment(tools.NODE, tools.CHECKS)
    provide_powershell()
    wait(compiling)
    print(f"== {' '.join(SUITE)}", flush=True)
    failed = ["pytest"] if subprocess.call(located(SUITE), cwd=ROOT) else []
    for name, check in checks.items():
        print(f"== {name}", flush=True)
        sys.stdout.buffer.write(check.result().stdout)
        if check.result().returncode:
            failed.append(name)
    sys.stdout.flush()
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def main(verb: str = "", *arguments: str) -> NoReturn:
    modules = {"demo": ["cli", "demo"], "cli": ["cli"], "bench": ["benchmarks"]}
    if verb in modules:
        enter_environment()  # The sandbox installs its own tools, when it is first used.
        become(["python", "-m", *modules[verb], *arguments])
    if verb == "test" and arguments:
        test(list(arguments))
    if verb == "test":
        check_everything()
    if verb == "servers":
        servers(list(arguments))
    if verb == "run" and arguments:
        enter_environment(*([tools.TOOLSETS[arguments[0]]] if arguments[0] in tools.TOOLSETS else []))
        become(list(arguments))
    asked = verb in ("-h", "--help")
    print(__doc__, file=sys.stdout if asked else sys.stderr)
    sys.exit(0 if asked else 2)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except tools.ToolError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
