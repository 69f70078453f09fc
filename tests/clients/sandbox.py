"""A sandbox with its own home, git config and copy of the binary, and the repositories inside it."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

GIT_CONFIG = "[user]\nname = alice\nemail = alice@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"


class Sandbox:
    def __init__(self, root, binary):
        self.root = root
        home, programs = root / "home", root / "bin"
        home.mkdir()
        programs.mkdir()
        (home / ".gitconfig").write_text(GIT_CONFIG)
        # A copy, because `setup bd` puts its link beside the binary.
        self.binary = Path(shutil.copy(binary, programs / "git-bd"))
        self.bd_link = programs / "bd"
        # Nothing else is inherited: a developer's BEADS_DIR or GIT_DIR would aim the tests at a real tracker.
        self.env = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root.parent),
        }

    def repo(self):
        """A new git repository with no tracker."""
        repo = Repo(Path(tempfile.mkdtemp(prefix="app-", dir=self.root)), self.env)
        repo.git("init", "-q")
        return repo


class Repo:
    def __init__(self, path, env):
        self.path = path
        self.env = env

    def git(self, *args):
        """The output of a git command, which must succeed."""
        run = subprocess.run(
            ["git", *args], cwd=self.path, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert run.returncode == 0, f"git {args} failed: {run.stderr}"
        return run.stdout

    def bd(self, *args):
        return self.git("bd", *args)

    @contextmanager
    def running(self, *args: str) -> Iterator[subprocess.Popen[str]]:
        """A command that goes on beside the test, and is stopped after it."""
        binary = shutil.which("git-bd", path=self.env["PATH"])
        with subprocess.Popen(
            [str(binary), *args],
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def json(self, *args):
        return json.loads(self.bd(*args, "--json"))

    def show(self, bead):
        (found,) = self.json("show", bead)
        return found
