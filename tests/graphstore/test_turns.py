from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

from scenekb.errors import Busy
from scenekb.graphstore import turns


def test_a_slow_map_keeps_only_a_few_threads_and_no_other_map_waiting(monkeypatch):
    monkeypatch.setattr(turns, "_ANYONE_WAITS_S", 0.01)
    line = turns.Turns()

    def take(name):
        with line.taken(name):
            return name

    with ThreadPoolExecutor(20) as pool, line.taken("slow"):
        waiting = [pool.submit(take, "slow") for _ in range(20)]
        assert all(isinstance(done.exception(), Busy) for done in islice(as_completed(waiting), 14))
        assert take("another") == "another"
    assert sum(not done.exception() for done in waiting) == 6
