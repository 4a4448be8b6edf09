"""A copy of the project as git would hand it out, for the tests of packaging."""
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAKE_SETTINGS = {"MAKEFLAGS", "MFLAGS", "BUILD", "SANITIZE", "PREFIX", "DESTDIR"}


class Clone:
    """It starts with the ordinary build's objects, if there are any, so that make is quick."""

    def __init__(self, path: Path):
        self.path = path
        listed = subprocess.check_output(
            ["git", "-c", f"safe.directory={ROOT}", "ls-files", "-z", "--cached", "--others",
             "--exclude-standard"], cwd=ROOT, text=True)
        files = [ROOT / name for name in listed.split("\0") if (ROOT / name).is_file()]
        for directory in ("shared", "collector", "analyzer", "cli"):
            files += (ROOT / "build" / directory).rglob("*.[od]")
        for file in files:
            copy = path / file.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)

    def make(self, *arguments):
        environment = {key: value for key, value in os.environ.items() if key not in MAKE_SETTINGS}
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *arguments], cwd=self.path,
                       env=environment, check=True, umask=0o077)
