// Each label has a hue of its own, in the lists and in the scene.

export function hueOf(text) {
  let hash = 7;
  for (const letter of text) hash = (hash * 131 + letter.codePointAt(0)) % 359;
  return hash;
}
