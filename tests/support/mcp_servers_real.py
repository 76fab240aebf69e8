"""Other projects' programs, at pinned versions, installed on first use under the user's cache folder."""

import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock
from uv import find_uv_bin

CACHE = platformdirs.user_cache_path("teashi-tests")
_PYTHON = sys.executable  # before the `forks` fixture changes it
NEEDS_NPM = "This needs npm. Install Node.js (https://nodejs.org), as with `apt install nodejs npm`."


def npm_package(*packages):
    """The `node_modules` folder that holds `packages`."""

    def install(folder):
        npm = shutil.which("npm")
        if not npm:
            raise RuntimeError(NEEDS_NPM)
        _run(npm, "install", "--prefix", folder, "--no-audit", "--no-fund", *packages)

    return once(packages, install) / "node_modules"


def python_with(*requirements):
    """The Python of a virtualenv that holds `requirements`."""
    python = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    def install(folder):
        uv = find_uv_bin()
        _run(uv, "venv", "--allow-existing", "--python", _PYTHON, folder)
        _run(uv, "pip", "install", "--compile-bytecode", "--python", folder / python, *requirements)

    return once(requirements, install) / python


def node(major):
    """Node.js `major` or newer: the one on PATH, or else conda-forge's."""
    found = shutil.which("node")
    if found and int(_run(found, "-p", "parseInt(process.versions.node)")) >= major:
        return Path(found)

    def install(folder):
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if not conda:
            raise RuntimeError(f"Install Node.js {major} or newer (https://nodejs.org), or micromamba.")
        channel = ("--override-channels", "--channel", "conda-forge")
        _run(conda, "create", "--yes", "--prefix", folder / "env", *channel, f"nodejs={major}")

    return once([f"nodejs-{major}"], install) / "env" / "bin" / "node"


def once(names, install):
    folder = CACHE / "+".join(name.rpartition("/")[2] for name in names)
    folder.mkdir(parents=True, exist_ok=True)
    # Two test processes may want the same program at once.
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            install(folder)
            (folder / "installed").touch()
    return folder


def _run(*command):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
