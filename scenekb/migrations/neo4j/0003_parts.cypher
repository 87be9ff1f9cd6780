CREATE CONSTRAINT part_key IF NOT EXISTS FOR (n:Part) REQUIRE (n.map, n.id) IS UNIQUE;
CREATE INDEX part_map IF NOT EXISTS FOR (n:Part) ON (n.map);
