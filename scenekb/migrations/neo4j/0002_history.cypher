CREATE CONSTRAINT event_key IF NOT EXISTS FOR (n:Event) REQUIRE (n.map, n.id) IS UNIQUE;
CREATE INDEX event_map IF NOT EXISTS FOR (n:Event) ON (n.map);
CREATE CONSTRAINT formerobject_key IF NOT EXISTS FOR (n:FormerObject) REQUIRE (n.map, n.id) IS UNIQUE;
CREATE INDEX formerobject_map IF NOT EXISTS FOR (n:FormerObject) ON (n.map);
CREATE CONSTRAINT deployment_key IF NOT EXISTS FOR (n:Deployment) REQUIRE (n.map, n.id) IS UNIQUE;
CREATE INDEX deployment_map IF NOT EXISTS FOR (n:Deployment) ON (n.map);
