import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenekb.errors import Unavailable
from scenekb.services import conda, maven
from scenekb.services.neo4j import install_java
from scenekb.services.programs import installed
from scenekb.settings import Settings
from tests.loopback import recording_server


@pytest.fixture
def no_network_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("CONDA"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path}")


def test_an_interrupted_install_is_done_again_from_nothing(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        installed(tmp_path, "tool", ["1"], interrupted)
    folder = installed(tmp_path, "tool", ["1"], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
    assert installed(tmp_path, "tool", ["1"], interrupted) == folder


def test_each_recipe_is_installed_once_and_readable_by_other_accounts(tmp_path):
    done = []
    previous = os.umask(0o077)
    try:
        installed(tmp_path / "cache", "tool", ["1"], done.append)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: installed(tmp_path / "cache", "tool", ["2"], done.append), range(4)))
    finally:
        os.umask(previous)
    assert len(done) == len(set(done)) == 2
    assert all(folder.stat().st_mode & stat.S_IXOTH for folder in (done[0], done[0].parent, tmp_path / "cache"))


@pytest.mark.usefixtures("no_network_settings")
@pytest.mark.parametrize("condarc", ["channel_alias: {url}/mirror/", "custom_channels:\n  conda-forge: {url}/mirror"])
def test_conda_uses_the_users_mirror_and_explains_a_failure(tmp_path, condarc):
    with recording_server(status=404) as (url, requests):
        (tmp_path / ".condarc").write_text(condarc.format(url=url))
        with pytest.raises(Unavailable, match="Could not install Tool"):
            conda.install_packages(tmp_path, "Tool", ["tool"])
    assert requests
    assert all(path.startswith("/mirror/conda-forge/") for _, path, _ in requests)


@pytest.mark.usefixtures("no_network_settings")
def test_conda_uses_the_proxy(tmp_path, monkeypatch):
    with recording_server(status=404) as (mirror, direct), recording_server(status=404) as (proxy, proxied):
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror)
        monkeypatch.setenv("HTTP_PROXY", proxy)
        with pytest.raises(Unavailable):
            conda.install_packages(tmp_path, "Tool", ["tool"])
    assert proxied[0][1].startswith(f"{mirror}/conda-forge/")
    assert direct == []


@pytest.fixture(scope="module")
def java():
    return install_java(Settings().cache)


@pytest.mark.slow
def test_maven_uses_the_users_mirror_through_the_proxy(java, no_network_settings, tmp_path, monkeypatch):
    with recording_server(status=404) as (mirror, direct), recording_server(status=407) as (proxy, proxied):
        (tmp_path / ".m2").mkdir()
        entry = f"<id>own</id><mirrorOf>*</mirrorOf><url>{mirror}/own</url>"
        (tmp_path / ".m2" / "settings.xml").write_text(
            f"<settings><mirrors><mirror>{entry}</mirror></mirrors></settings>"
        )
        monkeypatch.setenv("HTTP_PROXY", proxy)
        with pytest.raises(Unavailable, match=r"(?s)407.*Could not download Neo4j"):
            maven.download_jars(java, tmp_path / "lib")
    assert proxied[0][1].startswith(f"{mirror}/own/")
    assert direct == []


@pytest.mark.usefixtures("no_network_settings")
def test_proxy_passwords_and_exemptions_reach_maven(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:p%3Css@proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "localhost, .site.invalid")
    assert (
        b"<host>proxy.invalid</host><port>3128</port><username>me</username><password>p&lt;ss</password>"
        b"<nonProxyHosts>localhost|*.localhost|site.invalid|*.site.invalid</nonProxyHosts>"
    ) in maven.proxy_settings()
