"""A Python in which only the standard library and some chosen packages can be imported."""

import importlib.util
import os
import subprocess
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def bare_python(directory, *packages):
    """Make a virtual environment that links to these installed packages. Returns its interpreter."""
    venv.create(directory, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": directory}))
    for name in packages:
        source = Path(importlib.util.find_spec(name).origin).parent
        (site / name).symlink_to(source)
    return directory / "bin" / "python"


def run(*command, cwd, status=0):
    """Run a command that must end with this status. Returns what it printed, on both streams."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    env["MPLBACKEND"] = "Agg"
    result = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
    )
    assert result.returncode == status, result.stdout
    return result.stdout
