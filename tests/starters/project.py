"""A folder that `usher init` has filled, and the tools that look at the servers behind it."""

import json
import os
import re
import subprocess
import tempfile
import time
import tomllib
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

USHER = Path(os.environ["USHER"]).resolve()
PATIENCE_SECONDS = 60


def servers() -> Path:
    return Path(os.environ["USHER_SERVERS"])


def kubectl(*arguments: str, given: str | None = None) -> str:
    """Runs as the cluster's administrator."""
    settings = [
        f"--kubeconfig={servers()}/kubeconfig",
        f"--cache-dir={servers()}/cache",
    ]
    return subprocess.check_output(
        ["kubectl", *settings, *arguments], input=given, text=True
    )


def fetch(url: str) -> Any:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url
    ) as response:
        return json.load(response)


def eventually(look: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (seen := look()):
        assert time.monotonic() < deadline, "the server never got there"
        time.sleep(0.3)
    return seen


class Project:
    def __init__(self, *init: str) -> None:
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)
        # None of the developer's own keys, clusters or accounts.
        self.environment = {
            "USER": "ana",
            "HOME": str(self.folder),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.succeeded: list[str] = []
        self.usher("init", *init)

    def usher(self, *arguments: str, code: int = 0) -> str:
        done = subprocess.run(
            [USHER, *arguments],
            check=False,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, (
            f"usher {' '.join(arguments)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
        return done.stdout + done.stderr

    def run(self, *line: str) -> str:
        self.succeeded.append(" ".join(line))
        return self.usher("run", *line)

    def fails(self, *line: str) -> str:
        return self.usher("run", *line, code=1)

    def refuses(self, *line: str) -> str:
        return self.usher("run", *line, code=3)

    def rows(self, *line: str) -> list[list[str]]:
        """The cells of a table, under its heading."""
        return [
            re.split(r"  +", row.strip()) for row in self.run(*line).splitlines()[1:]
        ]

    def change(self, pattern: str, replacement: str) -> None:
        file = self.folder / "usher.toml"
        changed, count = re.subn(pattern, replacement, file.read_text())
        assert count > 0, f"the file has no {pattern}"
        file.write_text(changed)

    def close(self) -> None:
        """Fails if one of the starter's commands was never run, alone or as a step."""
        commands = tomllib.loads((self.folder / "usher.toml").read_text())["commands"]
        self.temporary.cleanup()
        ran = {
            name
            for name in commands
            if any(line.startswith(name) for line in self.succeeded)
        }
        steps = {
            step["command"] for name in ran for step in commands[name].get("steps", [])
        }
        assert ran | steps == set(commands), f"never run: {set(commands) - ran - steps}"
