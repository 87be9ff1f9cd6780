"""A private PostgreSQL with pgvector."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from scenekb.errors import Conflict
from scenekb.services.conda import install_packages
from scenekb.services.files import kept_secret
from scenekb.services.ports import LOOPBACK, kept_port
from scenekb.services.programs import installed, run_step
from scenekb.services.supervisor import process_tag

_MAJOR_VERSION = "18"
_PACKAGES = (f"postgresql={_MAJOR_VERSION}", "pgvector>=0.8.1,<0.9")
_USER = "scenekb"
_SHARED_CACHE = Path("/var/cache/scenekb")
_OPTIONS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",  # a socket's path is limited to 107 bytes, and a home's is not
    "dynamic_shared_memory_type": "mmap",  # containers give /dev/shm only 64 MB
    "jit": "off",
    "log_checkpoints": "off",
}


class PostgresServer:
    title = "PostgreSQL"
    stop_signal = signal.SIGINT  # a fast shutdown; SIGTERM waits for every client to leave
    cure = "That folder holds the maps, so copy it before any repair."

    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder = folder
        self._data = folder / "data"
        self._account = _unprivileged_account() if os.geteuid() == 0 else None
        # The account that stands in for root must be able to reach the programs.
        self._bin = _install(_SHARED_CACHE if self._account and not _is_reachable(cache) else cache) / "bin"
        self._password = kept_secret(folder / "password")
        self._port = kept_port(folder / "port")
        if not self._data.exists():
            self._create()
        self._check_version()
        self._hand_over(self._data)

    @property
    def url(self) -> str:
        return f"postgresql://{_USER}:{self._password}@{LOOPBACK}:{self._port}/postgres?sslmode=disable"

    def spawn(self, output: IO[bytes]) -> subprocess.Popen[bytes]:
        self._forget_zombie()
        options = _OPTIONS | {"port": str(self._port), "cluster_name": process_tag(self.folder)}
        return subprocess.Popen(
            [self._bin / "postgres", *(f"--{name}={value}" for name, value in options.items())],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **self._process_options(self._data),
        )

    def is_ready(self) -> bool:
        probe = [
            str(self._bin / "pg_isready"),
            "-q",
            "-h",
            LOOPBACK,
            "-p",
            str(self._port),
            "-U",
            _USER,
            "-d",
            "postgres",
        ]
        return subprocess.run(probe, env={}, check=False).returncode == 0

    def _process_options(self, data: Path) -> dict[str, Any]:
        if self._account is None:
            return {"cwd": data, "env": {"PGDATA": str(data), "LC_ALL": "C"}}
        # Root enters the folder before it gives up its rights, so that the account needs no access to any parent.
        return {
            "cwd": data,
            "env": {"PGDATA": "/proc/self/cwd", "LC_ALL": "C"},
            "user": self._account.pw_uid,
            "group": self._account.pw_gid,
            "extra_groups": [],
        }

    def _create(self) -> None:
        """Build the cluster beside its place and rename it, so that an interruption leaves no half of one."""
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        self._hand_over(draft)
        options = self._process_options(draft)
        failure = f"Could not create a PostgreSQL cluster in {self.folder}."
        run_step(
            [self._bin / "initdb", f"--username={_USER}", "--auth=scram-sha-256", "--pwprompt", "--encoding=UTF8"],
            failure,
            input=f"{self._password}\n" * 2,
            start_new_session=True,  # with no terminal, the prompt reads standard input
            **options,
        )
        draft.rename(self._data)

    def _check_version(self) -> None:
        found = (self._data / "PG_VERSION").read_text().strip()
        if found != _MAJOR_VERSION:
            raise Conflict(
                f"{self._data} was written by PostgreSQL {found}, and this scenekb runs {_MAJOR_VERSION}. "
                "Use the scenekb version that wrote it, or convert it with pg_upgrade."
            )

    def _hand_over(self, data: Path) -> None:
        """Give the data to the unprivileged account. The top folder goes last, as the sign that all is done."""
        if self._account and data.stat().st_uid != self._account.pw_uid:
            for path in [*data.rglob("*"), data]:
                os.chown(path, self._account.pw_uid, self._account.pw_gid, follow_symlinks=False)

    def _forget_zombie(self) -> None:
        """In a container with no init, a dead server is never reaped, and PostgreSQL takes it for a live one."""
        pid_file = self._data / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            if psutil.Process(int(pid_file.read_text().partition("\n")[0])).status() == psutil.STATUS_ZOMBIE:
                pid_file.unlink()


def _install(cache: Path) -> Path:
    return installed(
        cache, "postgres", _PACKAGES, lambda prefix: install_packages(prefix, "PostgreSQL and pgvector", _PACKAGES)
    )


def _unprivileged_account() -> pwd.struct_passwd:
    """PostgreSQL refuses to run as root."""
    try:
        return pwd.getpwnam("scenekb")
    except KeyError:
        return pwd.getpwnam("nobody")


def _is_reachable(folder: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents) if path.exists())
