import fc from 'fast-check';

/** Each means something to a terminal, a CI log, a spreadsheet, a shell, a file system or a markup language. */
export const HOSTILE_PIECES = [
  ...['=cmd|"/c calc"!A0', ';@SUM(1)', '<script>alert(1)</script>', '<img src=x>', ']]>', '<!--', '&amp;', '&#0;'],
  ...['|', '\\|', '`', '```', '**b**', '_i_', '~~s~~', '[a](https://a.example)', 'www.a.example', '# ', '1. ', '- '],
  ...['\n::error::forged\n', ' ::add-mask::x', '##[error]forged', '%0A', ',line=1', '\r', '\t', '\0', '\u0085'],
  ...['\x1b[2J', '\x1b]0;title\x07', '\u202e', '\u2066', '\u2028', '\uffff', '\ud800', '😀', '../', '\\', '"', "'"],
];

export const hostileText = fc
  .array(fc.oneof(fc.constantFrom(...HOSTILE_PIECES), fc.string({ maxLength: 4 })), { maxLength: 5 })
  .map((pieces) => pieces.join(''));
