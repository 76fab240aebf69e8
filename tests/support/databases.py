"""Real PostgreSQL and MariaDB servers, each on a loopback port with its data in a temporary folder."""

import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pymysql
import pytest

from tests.support.mcp_servers_real import once

ADMIN_PASSWORD = "admin-s3cret"


@dataclass
class Server:
    scheme: str
    port: int

    def url(self, user, password, database="shop"):
        return f"{self.scheme}://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def run(self, *statements, database="shop"):
        """As the administrator. Returns the last statement's rows."""
        login = {"host": "127.0.0.1", "port": self.port, "user": "admin", "password": ADMIN_PASSWORD}
        if self.scheme == "postgresql":
            connection = psycopg.connect(**login, dbname=database or "postgres", autocommit=True)
        else:
            connection = pymysql.connect(**login, database=database, autocommit=True)
        with closing(connection), connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []


def _program(name, package):
    # Debian keeps these off an ordinary user's PATH.
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        pytest.skip(f"{name} is not installed. On Debian: apt-get install {package}")
    return found


@contextmanager
def _folder():
    """With the options that run a program as its owner. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix="teashi-db-") as name:
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(name, "nobody")
        yield Path(name), {**owner, "cwd": name}


def _make_data(command, folder, options):
    """The `data` folder that `command` makes. That takes a second, so a copy is kept for later runs."""
    data = folder / "data"
    recipe = f"{command} {ADMIN_PASSWORD} {Path(command[0]).stat().st_mtime}".replace(str(folder), "")

    def install(kept):
        subprocess.run(command, check=True, capture_output=True, **options)
        shutil.copytree(data, kept / "data", dirs_exist_ok=True)

    kept = once([command[0], hashlib.sha256(recipe.encode()).hexdigest()[:12]], install)
    if not data.exists():
        shutil.copytree(kept / "data", data)
        for path in [data, *data.rglob("*")] if "user" in options else []:
            shutil.chown(path, options["user"])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _running(scheme, command, folder, options):
    """Another program may take a free port before the server does, so it has several tries."""
    log = folder / "log"
    for _ in range(3):
        server = Server(scheme, free_port())
        with (
            log.open("a") as output,
            subprocess.Popen(
                [*command, f"--port={server.port}"], stdout=output, stderr=output, **options
            ) as process,
        ):
            try:
                if _comes_up(server, process):
                    yield server
                    return
            finally:
                process.terminate()
    raise AssertionError(log.read_text())


def _comes_up(server, process):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        try:
            server.run("CREATE DATABASE shop", database=None)
        except (psycopg.OperationalError, pymysql.OperationalError):
            time.sleep(0.03)
        else:
            return True
    return False


@contextmanager
def postgres():
    with _folder() as (folder, options):
        (folder / "password").write_text(ADMIN_PASSWORD)
        (folder / "password").chmod(0o644)
        set_up = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        _make_data([_program("initdb", "postgresql"), *set_up.split()], folder, options)
        command = [_program("postgres", "postgresql"), "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""]
        with _running("postgresql", command, folder, options) as server:
            yield server


@contextmanager
def mariadb():
    with _folder() as (folder, options):
        shared = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        shared.append(f"--tmpdir={folder}")  # A starting server deletes the temporary tables that it finds.
        install = [_program("mariadb-install-db", "mariadb-server"), *shared, "--skip-test-db"]
        _make_data(install, folder, options)
        (folder / "init.sql").write_text(
            f"CREATE USER admin IDENTIFIED BY '{ADMIN_PASSWORD}';\n"
            "GRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"
        )
        (folder / "init.sql").chmod(0o644)
        command = [
            _program("mariadbd", "mariadb-server"),
            *shared,
            *("--bind-address=127.0.0.1", f"--socket={folder}/socket"),
            *(f"--init-file={folder}/init.sql", "--character-set-server=utf8mb4", "--skip-name-resolve"),
            "--innodb-flush-log-at-trx-commit=0",
        ]
        with _running("mysql", command, folder, options) as server:
            yield server
