/** Control characters, line separators, the marks that reorder text on screen, and what UTF-8 or XML cannot hold. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}\ufffe\uffff]/gu;
/** The start of what CI systems obey in a log: `::error`, `##[error]`, `##vso[`. An address such as `::ffff:1` is none. */
const LOG_COMMAND = /(?<!\S):(?=:[a-f]*[g-z-])|#(?=#[a-z]*\[)/gi;

const escapeOf = (character: string) =>
  character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line with nothing hidden in it, for a file. The escapes are JSON's, so compact JSON keeps its meaning. */
export function escapeControls(text: string): string {
  return text.replace(UNPRINTABLE, escapeOf);
}

/** One line that a terminal or a CI log shows and does not obey. */
export function printable(text: string): string {
  return escapeControls(text).replace(LOG_COMMAND, escapeOf);
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** One word of a command that a user may paste. */
export function quoteForShell(word: string): string {
  if (/^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  // Only $'...' can spell a control character without holding one.
  const escaped = [...word].map((character) =>
    printable(character) === character && !"'\\".includes(character)
      ? character
      : Array.from(new TextEncoder().encode(character), (byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join(''),
  );
  return `$'${escaped.join('')}'`;
}
