import { argumentsOf, isComparison, lastName, type PythonBindings, receiverOf, slotIn } from './python-bindings.ts';
import { bodyOf, isOperand, isString, itemsOf, type PythonNode, partsOf, type Span } from './python-tree.ts';
import { isSecretAsField, mayBeSecret, type Sense, strongest } from './script-words.ts';

/**
 * `returned` is secret, but came out of one call, so what other calls pass to that function is not.
 * `encoded` is on its way to base64, and is secret only if it reads `user:password`.
 */
type Trace = Sense | 'returned' | 'encoded';

/** Follows each value that has a secret's name back to the strings that it is made of. */
export class SecretFlow {
  /** The offsets of the pieces of strings that are `encoded`. */
  readonly encoded = new Set<number>();
  private readonly seen = new Map<Trace, Set<PythonNode | string>>();
  private readonly source: string;
  private readonly bindings: PythonBindings;
  private readonly hide: (span: Span) => void;

  constructor(source: string, bindings: PythonBindings, hide: (span: Span) => void) {
    this.source = source;
    this.bindings = bindings;
    this.hide = hide;
  }

  traceNames(): void {
    for (const { names, value } of this.bindings.all) {
      const sense = strongest(names);
      if (names.some((name) => /b64encode$|^encodebytes$/.test(name))) this.trace(value, 'encoded');
      if (!sense) continue;
      const [name = ''] = names;
      const [user, password, more] = /auth$/i.test(name) && value.type === 'TupleExpression' ? itemsOf(value) : [];
      if (value.type === 'String' && isSecretAsField(name, bodyOf(value).text)) this.hide(bodyOf(value));
      else if (value.type === 'Number' && /passw|pwd|pin$/i.test(name) && value.text.length > 3) this.hide(value);
      else if (user && password && !more) {
        this.trace(user.value, 'doubtful');
        this.trace(password.value, sense);
      } else this.trace(value, sense);
    }
  }

  /** Takes each word for a global variable or a field. */
  traceWords(code: string): void {
    for (const word of new Set(code.match(/\w+/g)))
      for (const slot of [word, slotIn(undefined, word)]) this.trace(slot, 'secret');
  }

  trace(start: PythonNode | string, how: Trace): void {
    const queue: [PythonNode | string, Trace][] = [[start, how]];
    for (const [next, trace] of queue) {
      const seen = this.seen.get(trace) ?? new Set();
      if (seen.has(next)) continue;
      this.seen.set(trace, seen.add(next));
      if (typeof next !== 'string') for (const source of this.sourcesOf(next, trace)) queue.push([source, trace]);
      // Following a doubtful name out of its statement would reach most of an analyzer.
      else if (trace !== 'doubtful') {
        for (const value of this.bindings.valuesIn(next))
          queue.push([value, trace === 'secret' && next.endsWith('()') ? 'returned' : trace]);
      }
    }
  }

  /** The expressions and slots that a value comes from. */
  private sourcesOf(node: PythonNode, trace: Trace): readonly (PythonNode | string)[] {
    const { bindings } = this;
    const operands = node.children.filter(isOperand);
    if (isString(node)) {
      return partsOf(node).flatMap((part) => {
        const text = this.source.slice(part.from, part.to);
        if (trace === 'encoded') this.encoded.add(part.from);
        else if (!part.values && mayBeSecret(text, trace === 'doubtful' ? trace : 'secret')) this.hide(part);
        return part.values ?? [];
      });
    }
    switch (node.type) {
      case 'VariableName':
        return bindings.slotsOf(node, trace === 'secret');
      case 'ConditionalExpression':
        return operands.filter((_, index) => index !== 1);
      case 'BinaryExpression':
        return isComparison(node) ? [] : operands;
      case 'DictionaryExpression':
        return itemsOf(node).map(({ key, value }) => {
          // A table of tokens may have them as its keys.
          if (key?.type === 'String' && !/^[A-Za-z_-]*$/.test(bodyOf(key).text)) this.trace(key, 'doubtful');
          return value;
        });
      case 'MemberExpression': {
        // One field of an object is secret, and not all of it.
        const [field, object] = [bindings.fieldOf(node), operands.slice(0, 1)];
        if (field === undefined) return object;
        return [field, ...object.flatMap((call) => (call.type === 'CallExpression' ? this.passedTo(call) : []))];
      }
      case 'CallExpression': {
        const [field, receiver, name] = [bindings.fieldOf(node), receiverOf(node), lastName(node)];
        // A variable may hold a lambda.
        const callee = receiver ? [receiver] : operands.slice(0, 1);
        return [...(field === undefined ? callee : [field]), `${name}()`, ...this.passedTo(node)];
      }
      default:
        return operands;
    }
  }

  private passedTo(call: PythonNode): PythonNode[] {
    return argumentsOf(call).flatMap(({ value }) => (this.bindings.keys.has(value) ? [] : value));
  }
}
