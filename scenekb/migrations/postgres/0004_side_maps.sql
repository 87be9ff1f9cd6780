-- A side map holds one deployment of its parent, until that can be placed there. Its name proves nothing.
ALTER TABLE maps
    ADD parent_id bigint REFERENCES maps,
    ADD deployment text,
    ADD UNIQUE (parent_id, deployment);

-- One that is older than the map whose name it bears belonged to an earlier map, and stays a map of its own.
WITH lone AS (
    SELECT map_id, min(key) COLLATE "default" AS deployment FROM records WHERE kind = 'deployment'
    GROUP BY map_id HAVING count(*) = 1
), named AS (
    SELECT lone.*, id AS parent_id, created_at, name || '~' || lone.deployment AS whole FROM lone, maps
)
UPDATE maps SET parent_id = named.parent_id, deployment = named.deployment FROM named
WHERE id = map_id AND named.created_at <= maps.created_at AND name = CASE
    WHEN length(whole) <= 200 THEN whole
    ELSE left(whole, 100) || '~' || left(encode(sha256(convert_to(whole, 'UTF8')), 'hex'), 16)
END;

CREATE INDEX ON keyframes (map_id, deployment) WHERE set_aside IS NOT NULL;
