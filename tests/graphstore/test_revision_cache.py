from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.revision_cache import RevisionCache


def at(revision):
    return MapRow(1, "uid", "lab", "model", revision)


def test_a_value_is_renewed_from_the_outdated_one_and_never_for_an_older_revision():
    cache = RevisionCache()
    values = [cache.get(at(revision), "key", lambda old, since: [*(old or []), since]) for revision in (3, 3, 5, 4)]
    assert values == [[-1], [-1], [-1, 3], [-1, 3]]


def test_long_values_push_out_those_unused_the_longest():
    cache, built = RevisionCache(most_entries=25), []
    for key in "abacab":
        cache.get(at(1), key, lambda *_, key=key: built.append(key) or [key] * 10)
    assert built == list("abcb")
    cache.forget(at(1))
    assert cache.get(at(1), "a", lambda old, _: old) is None
