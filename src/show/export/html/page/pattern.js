/*
 * Turns what is typed into a pattern for the slices' texts. Those have strings in C's notation, so
 * each character also matches its escapes: `café` finds `caf\303\251`, and `a"b` finds `a\"b`.
 */

const bytesOfText = (text) => [...new TextEncoder().encode(text)];
const hexPattern = (text) => bytesOfText(text).map((byte) => `\\\\x${byte.toString(16).padStart(2, "0")}`).join("");
const octalPattern = (text) => bytesOfText(text).map((byte) => `\\\\0?${byte.toString(8)}`).join("");
const casesOf = (letter) => [...new Set([letter, letter.toLowerCase(), letter.toUpperCase()])];
const anyOf = (patterns) => `(?:${patterns.join("|")})`;

function letterPattern(letter) {
  if (letter === " ") return "[ \t]"; // A tab comes before an outcome.
  if (letter === '"') return '\\\\?"';
  if (letter === "\\") return "\\\\{1,2}";
  // The paths of -y have their brackets escaped.
  if (letter < "\x7f" && !"<>[]".includes(letter)) return letter.replace(/[$^.*+?(){}|]/, "\\$&");
  const escapes = casesOf(letter).flatMap((each) => [octalPattern(each), hexPattern(each)]);
  return anyOf([letter.replace(/[[\]]/, "\\$&"), ...escapes]);
}

/** The text is literal, but for a leading ^. With -x or -xx, a whole string may be in hex. */
function patternFor(text) {
  const isAnchored = text.startsWith("^");
  const letters = [...text.slice(isAnchored ? 1 : 0)];
  const plain = letters.map(letterPattern).join("");
  const hex = letters.map((letter) => anyOf(casesOf(letter).map(hexPattern))).join("");
  return new RegExp(isAnchored ? `^${plain}` : `${plain}|${hex}`, "i");
}
