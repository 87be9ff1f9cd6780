-- Not part of a map's state: making a plan must neither wait behind frames nor raise the revision.
CREATE TABLE plans (
    number      integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text NOT NULL UNIQUE,
    map_id      bigint NOT NULL REFERENCES maps ON DELETE CASCADE,
    active      boolean NOT NULL DEFAULT true,
    revision    bigint NOT NULL DEFAULT -1,  -- of the map, when the plan last looked at it
    watch_until timestamptz NOT NULL,
    body        text NOT NULL                -- JSON
);
CREATE INDEX ON plans (map_id, number);
CREATE INDEX ON plans (number) WHERE active;
