// A colour for each language, which it keeps in every view until the page is loaded again.

const HUES = [250, 55, 320, 205, 15, 285, 95]; // no green, which is the hits'

const hues = new Map();

/** The `style` that gives an element of the class "tinted" its language's colour. */
export function tint(language) {
  if (!hues.has(language)) hues.set(language, HUES[hues.size % HUES.length]);
  return { "--hue": hues.get(language) };
}
