CREATE TABLE tokens (
    name       text PRIMARY KEY,
    digest     bytea NOT NULL UNIQUE,  -- SHA-256; a token is 256 random bits, so a slow hash would add nothing
    role       text NOT NULL CHECK (role IN ('read', 'write', 'admin')),
    maps       text[],                 -- null for all maps
    created_at timestamptz NOT NULL DEFAULT now()
);
