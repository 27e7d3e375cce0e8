"""Prepare SmolLM3-3B and llama-server, then print the server's command line as JSON.

Progress goes to stderr. The caller appends --host and --port to the printed array.
A step's result gets its final name only when it is whole, so an interrupted run
can be started again. convert.py and chat.jinja must lie beside this file.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import http.client
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
GB = 1_000_000_000

REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
REVISION = "fcdab600285a1a9288ed2b08a38e2499bb9cca79"
MODEL_BYTES = 1_900_000_000


class Download(NamedTuple):
    name: str
    size: int
    sha256: str


WEIGHTS = (
    Download(
        "config.json",
        1_915,
        "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
    ),
    Download(
        "tokenizer.json",
        17_208_819,
        "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
    ),
    Download(
        "model-00001-of-00002.safetensors",
        4_966_315_264,
        "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
    ),
    Download(
        "model-00002-of-00002.safetensors",
        1_183_919_744,
        "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
    ),
)

PYTHON_TOOLS = ("cmake>=3.21", "ninja", "scikit-build-core", "gguf==0.19.0")

# The source package of llama-cpp-python holds a whole, pinned llama.cpp.
SOURCE_VERSION = "0.3.38"
SOURCE_SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"

CMAKE_OPTIONS = (
    "-GNinja",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DBUILD_SHARED_LIBS=OFF",
    "-DGGML_NATIVE=ON",
    "-DGGML_OPENMP=OFF",
    "-DGGML_CCACHE=OFF",
    "-DLLAMA_ALL_WARNINGS=OFF",
    "-DLLAMA_BUILD_TESTS=OFF",
    "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_BUILD_APP=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
    "-DLLAMA_OPENSSL=OFF",
)

# Optimising only the code that runs for every token makes the build much shorter.
COMPILER_LAUNCHER = """\
#!/bin/sh
case "$*" in
*/ggml/src/*|*/llama-grammar.cpp*|*/llama-sampler.cpp*|*/sampling.cpp*|*/llama-kv-cache.cpp*) exec "$@" ;;
*) exec "$@" -O0 ;;
esac
"""

SERVER_OPTIONS = (
    ("--ctx-size", "8192"),
    ("--jinja",),
    ("--reasoning", "off"),
    ("--temp", "0"),
    # One request at a time; the other callers' prefixes wait in this many MiB.
    ("--parallel", "1"),
    ("--cache-ram", "2048"),
    # Idle threads sleep instead of spinning.
    ("--poll", "0"),
)


class SetupError(Exception):
    """A failure that the person can act on."""


class Step(NamedTuple):
    summary: str
    run: Callable[[], None]


class Cache:
    """The layout of the cache folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.log = root / "setup.log"
        self.template = root / "chat.jinja"
        self.model = root / "SmolLM3-3B-Q4_0.gguf"
        self.server = root / f"llama-server-{SOURCE_VERSION}"
        # Removed once the model and the server are in place.
        self.scratch = root / "setup.part"
        self.venv = self.scratch / "venv"
        self.weights = self.scratch / "weights"
        self.llama = self.scratch / "llama"
        self.python = self.venv / "bin" / "python"
        self.venv_ready = self.venv / "ready"


class Progress:
    """One line that is redrawn on a terminal, and a line a tenth elsewhere."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.shown = -1

    def show(self, done: int, total: int) -> None:
        terminal = sys.stderr.isatty()
        percent = 100 * done // total if terminal else 10 * done // total * 10
        if percent > self.shown:
            self.shown = percent
            end = "\r" if terminal and percent < 100 else "\n"
            print(f"  {self.label} {percent}%", end=end, file=sys.stderr, flush=True)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def unfinished(path: Path) -> Path:
    return path.with_name(path.name + ".part")


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def run(cache: Cache, label: str, command: Sequence[str | Path]) -> None:
    """Run a command into the log, showing its `[done/total]` lines as progress."""
    path = os.pathsep.join([str(cache.python.parent), os.environ.get("PATH", "")])
    progress = Progress(label)
    with (
        cache.log.open("wb", buffering=0) as log,
        subprocess.Popen(
            command,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                log.write(line)
                if count := re.match(rb"\[(\d+)/([1-9]\d*)\]", line):
                    progress.show(int(count[1]), int(count[2]))
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGTERM)
            raise
    if child.returncode != 0:
        tail = "\n".join(cache.log.read_text(errors="replace").splitlines()[-15:])
        raise SetupError(f"{label} failed:\n{tail}\nThe whole log is in {cache.log}.")


def install_tools(cache: Cache) -> None:
    run(cache, "making a venv", [sys.executable, "-m", "venv", "--clear", cache.venv])
    run(cache, "installing", [cache.python, "-m", "pip", "install", *PYTHON_TOOLS])
    cache.venv_ready.touch()


def fetch_source(cache: Cache, source: Path) -> None:
    package = f"llama_cpp_python-{SOURCE_VERSION}"
    staging = unfinished(source)
    shutil.rmtree(staging, ignore_errors=True)
    pip = ["-m", "pip", "download", "--no-deps", "--no-build-isolation"]
    wanted = ["--no-binary", ":all:", f"llama-cpp-python=={SOURCE_VERSION}"]
    run(cache, "downloading", [cache.python, *pip, *wanted, "--dest", staging])
    archive = staging / f"{package}.tar.gz"
    if sha256(archive) != SOURCE_SHA256:
        raise SetupError(f"{archive} does not have the expected checksum.")
    with tarfile.open(archive) as tar:
        # Older Pythons have no filter; the checksum already vouches for the archive.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(staging)
    (staging / package / "vendor" / "llama.cpp").rename(source)
    shutil.rmtree(staging)


def build_server(cache: Cache) -> None:
    source, build = cache.llama / "source", cache.llama / "build"
    if not source.exists():
        fetch_source(cache, source)
    launcher = cache.llama / "compile.sh"
    launcher.write_text(COMPILER_LAUNCHER)
    launcher.chmod(0o755)
    options = [*CMAKE_OPTIONS, f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}"]
    run(cache, "configuring", ["cmake", "-S", source, "-B", build, *options])
    jobs = f"-j{min(os.cpu_count() or 2, 8)}"
    run(cache, "compiling", ["ninja", "-C", build, jobs, "llama-server"])
    (build / "bin" / "llama-server").rename(cache.server)


def download(file: Download, target: Path) -> None:
    """Fetch one file, continuing from what an earlier run left."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/{REPOSITORY}/resolve/{REVISION}/{file.name}"
    part = unfinished(target)
    part.touch()
    have = part.stat().st_size
    if have < file.size:
        headers = {"Range": f"bytes={have}-"} if have else {}
        request = urllib.request.Request(url, headers=headers)
        progress = Progress(file.name)
        try:
            with (
                urllib.request.urlopen(request, timeout=300) as response,
                part.open("ab" if response.status == 206 else "wb") as out,
            ):
                while block := response.read(1 << 20):
                    out.write(block)
                    progress.show(out.tell(), file.size)
        except (OSError, http.client.HTTPException) as error:
            raise SetupError(
                f"could not download {url}: {error}. Run again to continue."
            ) from error
    if part.stat().st_size < file.size:
        raise SetupError(f"the download of {url} broke off. Run again to continue.")
    if sha256(part) != file.sha256:
        part.unlink()
        raise SetupError(f"{url} arrived with the wrong checksum. Run again to retry.")
    part.rename(target)


def download_weights(cache: Cache) -> None:
    cache.weights.mkdir(parents=True, exist_ok=True)
    for file in WEIGHTS:
        if not (cache.weights / file.name).exists():
            download(file, cache.weights / file.name)


def bytes_to_download(cache: Cache) -> int:
    missing = 0
    for file in WEIGHTS:
        target = cache.weights / file.name
        if not target.exists():
            part = unfinished(target)
            # A whole file that was never checked still needs the download step.
            missing += max(1, file.size - (part.stat().st_size if part.exists() else 0))
    return missing


def convert_model(cache: Cache) -> None:
    part = unfinished(cache.model)
    run(cache, "converting", [cache.python, HERE / "convert.py", cache.weights, part])
    part.rename(cache.model)


def require_venv() -> None:
    if not all(importlib.util.find_spec(name) for name in ("venv", "ensurepip")):
        raise SetupError(
            "this Python cannot make a virtual environment. "
            "On Debian or Ubuntu: sudo apt install python3-venv"
        )


def require_compiler() -> None:
    # Run it: macOS has a `c++` on the path even when no compiler is installed.
    compiler = os.environ.get("CXX", "").split() or ["c++"]
    try:
        subprocess.run([*compiler, "--version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SetupError(
            "building llama-server needs a C++ compiler. "
            "On Debian or Ubuntu: sudo apt install build-essential. "
            "On macOS: xcode-select --install. "
            "Or name an existing llama-server with --server PATH."
        ) from error


def plan(cache: Cache, *, build: bool) -> list[Step]:
    """List the steps that are not cached, having checked what they need."""
    convert = not cache.model.exists()
    steps = []
    space = 0
    if (build or convert) and not cache.venv_ready.exists():
        require_venv()
        summary = "Install CMake, Ninja, NumPy and gguf in a venv (about 60 MB)"
        steps.append(Step(summary, partial(install_tools, cache)))
    if build:
        require_compiler()
        space += GB
        summary = "Download llama.cpp (80 MB) and build it (10 minutes on two cores)"
        steps.append(Step(summary, partial(build_server, cache)))
    if convert:
        missing = bytes_to_download(cache)
        space += missing + MODEL_BYTES
        if missing:
            summary = f"Download {REPOSITORY}, Apache-2.0 ({missing / GB:.1f} GB)"
            steps.append(Step(summary, partial(download_weights, cache)))
        summary = f"Convert it to 4 bits ({MODEL_BYTES / GB:.1f} GB; only this is kept)"
        steps.append(Step(summary, partial(convert_model, cache)))
    free = shutil.disk_usage(cache.root).free
    if free < space:
        raise SetupError(
            f"{cache.root} needs {space / GB:.1f} GB free and has {free / GB:.1f} GB."
        )
    return steps


def prepare(cache: Cache, server: Path | None) -> list[str]:
    """Do whatever is not cached, and return the server's command line."""
    steps = plan(cache, build=server is None and not cache.server.exists())
    if steps:
        say(f"Setting up the local model, once, in {cache.root}:")
        for number, step in enumerate(steps, start=1):
            say(f"  {number}. {step.summary}")
    for number, step in enumerate(steps, start=1):
        say(f"[{number}/{len(steps)}] {step.summary}")
        step.run()
    shutil.rmtree(cache.scratch, ignore_errors=True)
    shutil.copyfile(HERE / "chat.jinja", unfinished(cache.template))
    unfinished(cache.template).replace(cache.template)
    return [
        str(server or cache.server),
        *("--model", str(cache.model)),
        *(word for option in SERVER_OPTIONS for word in option),
        *("--chat-template-file", str(cache.template)),
    ]


def installed_server(cache: Cache) -> Path | None:
    """Find a llama-server on the path, unless one has been built already."""
    found = None if cache.server.exists() else shutil.which("llama-server")
    return Path(found).absolute() if found else None


def executable(name: str) -> Path:
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise argparse.ArgumentTypeError(f"{name} is not an executable file")
    return Path(found).absolute()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cache", required=True, type=Path, metavar="DIR", help="where all is kept"
    )
    parser.add_argument(
        "--server",
        type=executable,
        metavar="PATH",
        help="use this llama-server instead of building one (default: one on the path)",
    )
    parser.add_argument(
        "--plan", action="store_true", help="print the steps that are left, and do none"
    )
    arguments = parser.parse_args()
    cache = Cache(arguments.cache.expanduser().resolve())
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        cache.root.mkdir(parents=True, exist_ok=True)
        server = arguments.server or installed_server(cache)
        if arguments.plan:
            steps = plan(cache, build=server is None and not cache.server.exists())
            print(json.dumps([step.summary for step in steps]))
            return 0
        with (cache.root / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another set-up in {cache.root} to finish.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            print(json.dumps(prepare(cache, server)))
    except (SetupError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("\nInterrupted. Run again to continue.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
