"""Jars from Maven Central. Maven reads the user's own settings.xml; this adds the proxy and certificate variables."""

import os
import ssl
import tempfile
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element, SubElement, tostring

from scenekb.services.programs import run_step

JAVA_SOURCES = Path(__file__).parent / "java"
_COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def java_home(prefix: Path) -> Path:
    return prefix / "lib" / "jvm"


def download_jars(java_prefix: Path, target: Path) -> None:
    """Copy every runtime dependency of our pom.xml into `target`."""
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        work = Path(name)
        (work / "pom.xml").write_bytes((JAVA_SOURCES / "pom.xml").read_bytes())
        (work / "settings.xml").write_bytes(proxy_settings())
        java_options = ["-XX:TieredStopAtLevel=1", *_trust_options(java_prefix, work), os.environ.get("MAVEN_OPTS", "")]
        run_step(
            [
                *(java_prefix / "bin" / "mvn", "--batch-mode", "--quiet", "--strict-checksums"),
                *("--global-settings", "settings.xml", "-Dmaven.repo.local=repository"),
                *(_COPY_GOAL, "-DincludeScope=runtime", f"-DoutputDirectory={target}"),
            ],
            "Could not download Neo4j from Maven Central. Check the network, and HTTPS_PROXY, SSL_CERT_FILE or the "
            "mirror in ~/.m2/settings.xml if it needs them; then run again.",
            cwd=work,
            env=os.environ
            | {"JAVA_HOME": str(java_home(java_prefix)), "MAVEN_OPTS": " ".join(java_options), "LC_ALL": "C.UTF-8"},
        )


def proxy_settings() -> bytes:
    """The proxy variables, which Java ignores, as a Maven settings file."""
    variables = urllib.request.getproxies()
    settings = Element("settings")
    proxies = SubElement(settings, "proxies")
    exempt = [host.strip().lstrip("*.") or "*" for host in variables.get("no", "").split(",") if host.strip()]
    for protocol in sorted(variables.keys() & {"http", "https"}):
        address = variables[protocol]
        url = urlsplit(address if "://" in address else f"//{address}")
        fields = {
            "id": f"environment-{protocol}",
            "protocol": protocol,
            "host": url.hostname,
            "port": str(url.port or 80),
            "username": unquote(url.username or ""),
            "password": unquote(url.password or ""),
            "nonProxyHosts": "|".join(f"{host}|*.{host}" for host in exempt),
        }
        proxy = SubElement(proxies, "proxy")
        for tag, text in fields.items():
            if text:
                SubElement(proxy, tag).text = text
    return tostring(settings)


def _trust_options(java_prefix: Path, work: Path) -> list[str]:
    bundle = ssl.get_default_verify_paths().cafile
    if bundle is None:
        return []
    run_step(
        [java_home(java_prefix) / "bin" / "java", JAVA_SOURCES / "TrustStore.java", bundle, work / "trusted"],
        f"Could not read the certificates in {bundle}. Set SSL_CERT_FILE to a PEM file.",
    )
    return ["-Djavax.net.ssl.trustStore=trusted", "-Djavax.net.ssl.trustStorePassword=changeit"]
