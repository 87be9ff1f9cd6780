import os
import stat
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit

import neo4j
import psutil
import psycopg
import pytest

from scenekb.errors import Conflict, InvalidInput, Unavailable
from scenekb.services.databases import Endpoints, end_orphans, open_databases
from scenekb.services.supervisor import processes_of
from scenekb.settings import Settings


def sql(endpoints, statement):
    with psycopg.connect(endpoints.postgres_url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def cypher(endpoints, statement, auth=()):
    auth = (endpoints.neo4j_user, endpoints.neo4j_password) if auth == () else auth
    with neo4j.GraphDatabase.driver(endpoints.neo4j_uri, auth=auth) as driver, driver.session() as session:
        return session.run(statement).values()


def eventually(read):
    """Gives up when the test times out."""
    while True:
        with suppress(psycopg.OperationalError, neo4j.exceptions.DriverError, neo4j.exceptions.TransientError):
            return read()
        time.sleep(0.1)


def servers(home):
    return processes_of(home / "postgres") + processes_of(home / "neo4j")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    return closed / ("a long name, with 'quotes' and spaces " * 3) / "дом"


@pytest.fixture(scope="module")
def endpoints(home):
    with open_databases(Settings(home=home)) as opened:
        yield opened
    assert servers(home) == []


@pytest.mark.slow
def test_both_are_the_real_engines(endpoints):
    sql(endpoints, "CREATE EXTENSION vector")
    assert sql(endpoints, "SELECT '[3, 0]'::halfvec <-> '[0, 4]'") == [(5,)]
    assert cypher(endpoints, "CALL dbms.components()") == [["Neo4j Kernel", ["5.26.30"], "community"]]


@pytest.mark.slow
def test_only_the_generated_passwords_work(endpoints):
    for auth in (None, ("neo4j", "neo4j")):
        with pytest.raises(neo4j.exceptions.AuthError):
            cypher(endpoints, "RETURN 1", auth)
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(endpoints.postgres_url, password="wrong")


@pytest.mark.slow
def test_each_listens_on_one_loopback_port_and_reports_nothing(endpoints, home):
    ports = {urlsplit(endpoints.postgres_url).port, urlsplit(endpoints.neo4j_uri).port}
    listening = {c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.port in ports}
    assert {(ip.removeprefix("::ffff:"), port) for ip, port in listening} == {("127.0.0.1", port) for port in ports}
    [java] = processes_of(home / "neo4j")
    assert [connection.status for connection in java.net_connections()].count("LISTEN") == 1
    assert cypher(endpoints, "SHOW SETTINGS 'dbms.usage_report.enabled' YIELD value") == [["false"]]


@pytest.mark.slow
def test_secrets_are_for_the_owner_only(endpoints, home):
    for name in ("postgres", "neo4j"):
        assert stat.S_IMODE((home / name).stat().st_mode) == 0o700
        assert stat.S_IMODE((home / name / "password").stat().st_mode) == 0o600
        visible = repr(endpoints) + repr([process.cmdline() for process in servers(home)])
        assert (home / name / "password").read_text() not in visible
    assert all(process.uids().effective != 0 for process in processes_of(home / "postgres"))


@pytest.mark.slow
def test_a_second_opening_and_a_clean_up_leave_a_home_in_use_alone(endpoints, home):
    before = processes_of(home / "neo4j")
    with pytest.raises(Conflict), open_databases(Settings(home=home)):
        pass
    end_orphans(home)
    assert processes_of(home / "neo4j") == before != []


@pytest.mark.slow
def test_killed_servers_come_back_on_the_same_address_with_their_data(endpoints, home):
    sql(endpoints, "CREATE TABLE kept AS SELECT 7 AS n")
    cypher(endpoints, "CREATE (:Kept {n: 7})")
    busy = psycopg.connect(endpoints.postgres_url)
    busy.pgconn.send_query(b"SELECT count(*) FROM (SELECT generate_series(1, 1e12::bigint)) AS endless")
    children = [process for process in servers(home) if process.ppid() == os.getpid()]
    assert len(children) == 2
    for process in children:
        process.kill()
    while set(children) & set(servers(home)):
        time.sleep(0.05)
    assert eventually(lambda: sql(endpoints, "SELECT n FROM kept")) == [(7,)]
    assert eventually(lambda: cypher(endpoints, "MATCH (k:Kept) RETURN k.n")) == [[7]]
    busy.close()


HOLD_OPEN = """
import sys
from scenekb.services.databases import open_databases
from scenekb.settings import Settings
with open_databases(Settings(home=sys.argv[1], neo4j_url=sys.argv[2])) as endpoints:
    print(endpoints.postgres_url, flush=True)
    sys.stdin.read()
"""
UNUSED_NEO4J = "bolt://neo4j:unused@graph.invalid"


@pytest.mark.slow
def test_the_next_start_ends_the_orphans_of_a_killed_process_and_no_other_homes(endpoints, tmp_path):
    command = [sys.executable, "-c", HOLD_OPEN, tmp_path, UNUSED_NEO4J]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        url = holder.stdout.readline().strip()
        sql(Endpoints(url, "", "", ""), "CREATE TABLE kept AS SELECT 7 AS n")
        holder.kill()
    orphans = processes_of(tmp_path / "postgres")
    started = sql(endpoints, "SELECT pg_postmaster_start_time()")
    assert orphans
    with open_databases(Settings(home=tmp_path, neo4j_url=UNUSED_NEO4J)) as reopened:
        assert reopened.postgres_url == url
        assert sql(reopened, "SELECT n FROM kept") == [(7,)]
        assert not set(orphans) & set(processes_of(tmp_path / "postgres"))
    assert sql(endpoints, "SELECT pg_postmaster_start_time()") == started


@pytest.mark.slow
def test_a_dead_server_that_nobody_reaps_does_not_block_the_next(tmp_path):
    settings, data = Settings(home=tmp_path, neo4j_url=UNUSED_NEO4J), tmp_path / "postgres" / "data"
    with open_databases(settings):
        pid_file = (data / "postmaster.pid").read_text()
    with subprocess.Popen(["/bin/sh", "-c", ":"], user=data.stat().st_uid) as dead:
        os.waitid(os.P_PID, dead.pid, os.WEXITED | os.WNOWAIT)
        (data / "postmaster.pid").write_text(f"{dead.pid}\n" + pid_file.partition("\n")[2])
        with open_databases(settings) as endpoints:
            assert sql(endpoints, "SELECT 1") == [(1,)]


@pytest.mark.slow
def test_a_cluster_that_cannot_start_is_explained(tmp_path):
    settings = Settings(home=tmp_path, neo4j_url=UNUSED_NEO4J)
    (tmp_path / "postgres" / "data.new" / "left by an interrupted start").mkdir(parents=True)
    with open_databases(settings):
        pass
    (tmp_path / "postgres" / "data" / "global" / "pg_control").unlink()
    with pytest.raises(Unavailable, match=r"(?s)pg_control.*did not start"), open_databases(settings):
        pass
    (tmp_path / "postgres" / "data" / "PG_VERSION").write_text("99\n")
    with pytest.raises(Conflict, match="PostgreSQL 99"), open_databases(settings):
        pass


def test_two_urls_select_existing_servers_and_nothing_is_installed(tmp_path):
    urls = {"postgres_url": "postgresql://db.invalid/maps", "neo4j_url": "neo4j+s://me:p%40ss%2F@graph.invalid:7688"}
    with open_databases(Settings(home=tmp_path / "home", cache=tmp_path / "cache", **urls)) as endpoints:
        assert endpoints == Endpoints(urls["postgres_url"], "neo4j+s://graph.invalid:7688", "me", "p@ss/")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url", ["graph.invalid", "http://me:secret@graph.invalid", "bolt://me:sec/ret@graph.invalid", "bolt://me:secret@[x"]
)
def test_a_malformed_neo4j_url_is_explained_without_its_password(tmp_path, url):
    with (
        pytest.raises(InvalidInput, match="bolt://USER") as raised,
        open_databases(Settings(home=tmp_path, neo4j_url=url)),
    ):
        pass
    assert "sec" not in str(raised.value)
