-- A map's writer derives the nodes of events and deployments, and NEAR. This gives each map that needs them a turn.
WITH due AS (
    UPDATE maps SET last_seq = last_seq + 1
    WHERE EXISTS (SELECT FROM records WHERE map_id = maps.id AND kind IN ('deployment', 'event', 'floors'))
    RETURNING id, last_seq
)
INSERT INTO queue (map_id, seq, command, arguments) SELECT id, last_seq, 'Settle', '{}' FROM due;
