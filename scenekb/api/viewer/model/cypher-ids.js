// Which of the open map's nodes a Cypher result names. Ids repeat from map to map, and a query can read them all.

const OWN_MAP = /\bmap`?\s*[:=]\s*\$map\b|\$map\s*=\s*\w+\.map\b/g;
const HISTORY = ["Event", "Deployment"];
const ID_COLUMN = /(^|[^a-z])ids?\W*$/i;

export const isNode = (value) => Boolean(value?.element_id && value.labels && value.properties);

// A node of history may have the id of some other node.
export const isOf = ({ labels, properties }, map) => properties.map === map && !labels.some((label) => HISTORY.includes(label));

// A bare id does not say its map. It is trusted if the query asks for `$map`, and speaks of no map otherwise.
export const keepsToOwnMap = (query) => query.search(OWN_MAP) >= 0 && !/\bmap\b/.test(query.replace(OWN_MAP, ""));

export function idsIn({ columns, rows }, query, map) {
  const [ids, trustsIds] = [new Set(), keepsToOwnMap(query)];
  const gather = (value, name) => {
    if (isNode(value)) {
      if (isOf(value, map)) ids.add(value.properties.id);
    } else if (Array.isArray(value)) {
      value.forEach((item) => gather(item, name));
    } else if (value && typeof value === "object") {
      Object.entries(value).forEach(([key, item]) => gather(item, key));
    } else if (trustsIds && typeof value === "string" && /^[^\0]{1,200}$/.test(value) && ID_COLUMN.test(name)) {
      ids.add(value);
    }
  };
  for (const row of rows) row.forEach((cell, column) => gather(cell, columns[column]));
  return [...ids];
}
