"""A private Neo4j Community, embedded in a JVM of its own."""

import logging
import shutil
import signal
import subprocess
from pathlib import Path
from typing import IO

from scenekb.services.conda import install_packages
from scenekb.services.files import kept_secret, write_private
from scenekb.services.maven import JAVA_SOURCES, download_jars, java_home
from scenekb.services.ports import LOOPBACK, kept_port
from scenekb.services.programs import installed, run_step
from scenekb.services.supervisor import process_tag

# The last long-term Java that can stop a thread, which is all that ends some queries; see Launcher.java.
_JAVA_PACKAGES = ("openjdk=17", "maven=3.9")
_JVM_OPTIONS = (
    "-Xms192m",
    "-Xmx384m",
    "-Xmn128m",  # with less, a bulk write's transactions outlive it, and collecting takes a fifth of the time
    # The cores belong to perception: one collector thread, and only the quick compiler.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "-Dio.netty.tryReflectionSetAccessible=true",
)

log = logging.getLogger(__name__)


class Neo4jServer:
    title = "Neo4j"
    stop_signal = signal.SIGTERM
    cure = "If its store is damaged, delete that folder: the graph is rebuilt from PostgreSQL."
    user = "neo4j"

    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder = folder
        prefix = install_java(cache)
        self._java = java_home(prefix) / "bin"
        jars = installed(cache, "neo4j", [_source("pom.xml")], lambda at: _download(prefix, at))
        launcher = installed(cache, "launcher", [_source("Launcher.java")], lambda at: self._compile(jars, at))
        self._class_path = f"{launcher}:{jars}/lib/*"
        self.password = kept_secret(folder / "password")
        self._port = kept_port(folder / "port")
        (folder / "import").mkdir(exist_ok=True)
        write_private(
            folder / "neo4j.conf", f"{_source('neo4j.conf')}server.bolt.listen_address={LOOPBACK}:{self._port}\n"
        )

    @property
    def uri(self) -> str:
        return f"bolt://{LOOPBACK}:{self._port}"

    def spawn(self, output: IO[bytes]) -> subprocess.Popen[bytes]:
        (self.folder / "ready").unlink(missing_ok=True)
        if not (self.folder / "data" / "created").exists():
            shutil.rmtree(self.folder / "data", ignore_errors=True)  # an interrupted first start
        return subprocess.Popen(
            [self._java / "java", *_JVM_OPTIONS, "-cp", self._class_path, "Launcher", process_tag(self.folder)],
            cwd=self.folder,
            env={"LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "2"},
            stdin=subprocess.PIPE,  # it closes if we are killed, and the launcher then shuts down
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def is_ready(self) -> bool:
        return (self.folder / "ready").exists()

    def _compile(self, jars: Path, target: Path) -> None:
        run_step(
            [self._java / "javac", "-proc:none", "-cp", f"{jars}/lib/*", "-d", target, JAVA_SOURCES / "Launcher.java"],
            "Could not compile the Neo4j launcher.",
        )


def install_java(cache: Path) -> Path:
    return installed(cache, "java", _JAVA_PACKAGES, lambda at: install_packages(at, "Java 17", _JAVA_PACKAGES))


def _source(name: str) -> str:
    return (JAVA_SOURCES / name).read_text()


def _download(java_prefix: Path, target: Path) -> None:
    log.info("Installing Neo4j from Maven Central (about 130 MB, once)")
    download_jars(java_prefix, target / "lib")
