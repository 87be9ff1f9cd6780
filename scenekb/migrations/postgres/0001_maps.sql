CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE maps (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uid        uuid NOT NULL DEFAULT gen_random_uuid(),  -- tells Neo4j's copy from that of an earlier map of this name
    name       text NOT NULL UNIQUE,
    model      text NOT NULL,
    revision   bigint NOT NULL DEFAULT 0,
    last_seq   bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- Maps that are gone from here and may still have nodes in Neo4j.
CREATE TABLE deleted_maps (uid uuid PRIMARY KEY, name text NOT NULL);

CREATE TABLE keyframes (
    map_id      bigint NOT NULL REFERENCES maps ON DELETE CASCADE,
    id          bigint NOT NULL,
    deployment  text NOT NULL,
    key         text NOT NULL,  -- the sender's name for the frame, which makes sending safe to repeat
    received_ns bigint NOT NULL,
    body        bytea,          -- null once the frame is known to add nothing
    set_aside   text,           -- why the worker gave up on it
    PRIMARY KEY (map_id, id),
    UNIQUE (map_id, deployment, key)
);
ALTER TABLE keyframes ALTER body SET STORAGE EXTERNAL;  -- JPEG and PNG do not compress again

-- What a map's writer has yet to do, in order. A row with no command stands for the keyframe whose id is its seq.
CREATE TABLE queue (
    map_id      bigint NOT NULL REFERENCES maps ON DELETE CASCADE,
    seq         bigint NOT NULL,
    command     text,
    arguments   bytea,
    strikes     integer NOT NULL DEFAULT 0,
    outcome     bytea,
    finished_at timestamptz,
    PRIMARY KEY (map_id, seq)
);

-- The tables below have no foreign key: checking one for each row would double the cost of a large commit.
-- Bodies and properties are MessagePack.
CREATE TABLE records (
    map_id bigint NOT NULL,
    kind   text COLLATE "C" NOT NULL,
    key    text COLLATE "C" NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (map_id, kind, key)
);

-- The rows of one revision are its graph delta. Null properties mark a removal.
CREATE TABLE nodes (
    map_id     bigint NOT NULL,
    id         text COLLATE "C" NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    properties bytea,
    revision   bigint NOT NULL,
    PRIMARY KEY (map_id, id, kind)
);
CREATE INDEX ON nodes (map_id, revision);
CREATE INDEX ON nodes (map_id, kind) WHERE properties IS NOT NULL;

CREATE TABLE edges (
    map_id     bigint NOT NULL,
    source     text COLLATE "C" NOT NULL,
    type       text COLLATE "C" NOT NULL,
    target     text COLLATE "C" NOT NULL,
    properties bytea,
    revision   bigint NOT NULL,
    PRIMARY KEY (map_id, source, type, target)
);
CREATE INDEX ON edges (map_id, revision);
CREATE INDEX ON edges (map_id, target) WHERE properties IS NOT NULL;

CREATE TABLE vectors (
    map_id    bigint NOT NULL,
    kind      text COLLATE "C" NOT NULL,
    key       text COLLATE "C" NOT NULL,
    model     text NOT NULL,
    baseline  real NOT NULL,
    embedding halfvec NOT NULL,
    PRIMARY KEY (map_id, kind, key)
);
ALTER TABLE vectors ALTER embedding SET STORAGE PLAIN;  -- a scan of out-of-line vectors is four times slower

CREATE TABLE crops (
    map_id bigint NOT NULL,
    key    text COLLATE "C" NOT NULL,
    jpeg   bytea NOT NULL,
    PRIMARY KEY (map_id, key)
);
