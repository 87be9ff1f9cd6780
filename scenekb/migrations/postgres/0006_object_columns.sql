-- Copies of what an object's properties say, for searches. `migrations/backfills.py` fills them in.
ALTER TABLE nodes ADD label text COLLATE "C", ADD confidence double precision, ADD outline bytea;
CREATE INDEX ON nodes (map_id, label, confidence DESC, id) WHERE label IS NOT NULL;

-- Which vectors each of a map's latest revisions put or removed, for the copies that are searched in memory.
CREATE TABLE vector_changes (
    map_id   bigint NOT NULL,
    revision bigint NOT NULL,
    kind     text COLLATE "C" NOT NULL,
    keys     text[] NOT NULL,
    PRIMARY KEY (map_id, revision, kind)
);
