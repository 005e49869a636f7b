import { Composer, type CST, type Document, Lexer, type LineCounter, Parser } from 'yaml';
import { LIMITS } from '../../model/limits.ts';
import { TreeError } from './yaml-tree.ts';

/** The parser also stacks the document, and the value that it is reading. */
const DEEPEST_STACK = LIMITS.depth + 2;

/** The library takes hundreds of bytes for each token, so the limits are kept while it reads. Throws `TreeError`. */
export function parseWithinLimits(text: string, lineCounter: LineCounter): Document.Parsed[] {
  const composer = new Composer({ uniqueKeys: false, resolveKnownTags: false, schema: 'core' });
  const { stackTraceLimit } = Error;
  // It makes an Error of each stray token, and their stacks would fill the heap.
  Error.stackTraceLimit = 0;
  try {
    return [...composer.compose(tokensOf(text, lineCounter))];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function* tokensOf(text: string, lineCounter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  const refusal = (message: string) => new TreeError(parser.offset, message);
  let [tokens, documents] = [0, 0];
  lineCounter.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    if (++tokens > LIMITS.yamlTokens) {
      throw refusal(`is too long: it passes the limit of ${LIMITS.yamlTokens} YAML tokens here`);
    }
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document' && ++documents >= LIMITS.documents) {
        throw refusal(`reaches the limit of ${LIMITS.documents} YAML documents here`);
      }
      yield token;
    }
    if (parser.stack.length > DEEPEST_STACK) throw refusal(`is nested more than ${LIMITS.depth} deep`);
  }
  yield* parser.end();
}
