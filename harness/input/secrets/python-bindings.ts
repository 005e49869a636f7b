import { addTo } from '../../../platform/grouping.ts';
import { bodyOf, childOf, type Item, isOperand, isString, itemsOf, type PythonNode, split } from './python-tree.ts';

/** A value, and the names under which the script keeps, passes or compares it. */
export interface Binding {
  /**
   * `self.db["pw"] = "a"` gives `pw`, `db` and `self`. The first is the name whose whole value it is. That is blank for
   * an operand, such as the `":"` of `token.split(":")`.
   */
  readonly names: readonly string[];
  readonly value: PythonNode;
}

/**
 * A place that values are put in: `x` is a field of any object, and `x()` what the function `x` returns. In the function
 * that starts at offset 7, `7 x` is a variable, and `7 (x)` what calls pass as that parameter.
 */
export type Slot = string;

const SEQUENCE = /^(?:Tuple|Array|Set)Expression$/;
/** Their first argument says where a value is, and is not the value: `token = os.getenv("TOKEN")` has no secret. */
const LOOKUP = /^(?:get|pop|setdefault|\w*env|config|open|Path|urlopen|add_header)$/;
const MUTATOR = /^(?:append|add|extend|insert|update|write)$/;
/** A value under one of these is named by its siblings, as in `{"name": "DB_PASSWORD", "value": "abc"}`. */
const VALUE_KEY = /^(?:value|default|fallback|const)$/;
/** Where common libraries take a password by its position. What comes before it is no secret, whatever they are called. */
const PASSWORD_POSITIONS = new Map(
  Object.entries({ add_password: 3, InfluxDBClient: 3, connect: 2, Fernet: 0, hmac: 0, pbkdf2_hmac: 1 }),
);
/** Of names in `a.b.c`, targets of a loop or functions of one name. It keeps the time linear. */
const MAX_CHAIN = 20;

/** `c`, of `c`, `a.b.c` or `a.b.c()`. */
export function lastName(node: PythonNode | undefined): string {
  const named = node?.type === 'CallExpression' ? node.children[0] : node;
  return (named?.type === 'VariableName' ? named : childOf(named, 'PropertyName'))?.text ?? '';
}

export const argumentsOf = (call: PythonNode) => itemsOf(childOf(call, 'ArgList'));
export const receiverOf = ({ children: [callee] }: PythonNode) =>
  callee?.type === 'MemberExpression' ? callee.children[0] : undefined;

/** What is looked up in `a[key]`, `a.get(key)` or `getattr(a, key)`. */
function keyOf(node: PythonNode): PythonNode | undefined {
  if (node.type === 'MemberExpression') return childOf(node, 'Subscript')?.children[1];
  if (node.type !== 'CallExpression') return undefined;
  const name = lastName(node);
  const item = /^[gs]etattr$/.test(name) ? argumentsOf(node)[1] : LOOKUP.test(name) ? argumentsOf(node)[0] : undefined;
  return item?.key && !/^(?:key|name|file)$/.test(item.key.text) ? undefined : item?.value;
}

/** Every way in which a script gives a value a name, and the values that each name may have. */
export class PythonBindings {
  readonly all: Binding[] = [];
  /** What only says where a value is: the keys of dictionaries and lookups. */
  readonly keys = new Set<PythonNode>();
  private readonly values = new Map<Slot, PythonNode[]>();
  /** After `NAME = "Authorization"`, `headers[NAME]` is known to be that header. */
  private readonly constants = new Map<string, string>();
  /** The `name` of `def setting(name): return config[name]`. What calls pass for it is a key too. */
  private readonly keyVariables = new Set<Slot>();
  /** The parameters of the script's own functions and classes, by their names. */
  private readonly signatures = new Map<string, PythonNode[][]>();

  constructor(nodes: readonly PythonNode[]) {
    for (const node of nodes) this.declare(node);
    for (const node of nodes) this.read(node);
  }

  /** Where a variable's values are kept: in its own scope and in those around it. */
  slotsOf(variable: PythonNode, withPassed: boolean): Slot[] {
    const slots: Slot[] = [];
    for (let scope = variable.scope; scope; scope = scope.scope) {
      slots.push(slotIn(scope, variable.text), ...(withPassed ? [slotIn(scope, `(${variable.text})`)] : []));
    }
    return slots;
  }

  valuesIn(slot: Slot): readonly PythonNode[] {
    return this.values.get(slot) ?? [];
  }

  /** The text of a string, or of a variable that was given one. */
  textOf(node: PythonNode | undefined): string | undefined {
    const string = node?.type === 'LiteralPattern' ? node.children[0] : node;
    return string && isString(string) ? bodyOf(string).text : this.constants.get(node?.text ?? '');
  }

  /** `b`, of `a.b`, `a["b"]` or `a.get("b")`. */
  fieldOf(node: PythonNode): string | undefined {
    return childOf(node, 'PropertyName')?.text ?? this.textOf(keyOf(node));
  }

  /** `c`, `b` and `a`, of `a["b"].c()`. */
  private namesOf(target: PythonNode | undefined): string[] {
    const names: string[] = [];
    for (let node = target, step = 0; node && step < MAX_CHAIN; node = node.children.find(isOperand), step++) {
      if (node.type === 'VariableName') names.push(node.text);
      if (!/^(?:Member|Call|Parenthesized)Expression$/.test(node.type)) break;
      const key = keyOf(node);
      names.push(this.fieldOf(node) ?? '', endOfKey(key));
    }
    return names.filter((name) => name !== '' && name !== 'keys');
  }

  /** A first pass, since a function or a constant may be used above its definition. */
  private declare(node: PythonNode): void {
    const { type, children, scope } = node;
    const key = keyOf(node);
    if (key) this.keys.add(key);
    if (key?.type === 'VariableName') this.keyVariables.add(slotIn(key.scope, key.text));
    const [first, last] = [children[0], children.at(-1)];
    if (type === 'AssignStatement' && first && last?.type === 'String') {
      this.constants.set(first.text, bodyOf(last).text);
    }
    if (type === 'FunctionDefinition') {
      const parameters = itemsOf(childOf(node, 'ParamList')).map(({ key, value }) => key ?? value);
      const name = nameOf(nameOf(node) === '__init__' ? scope : node);
      addTo(this.signatures, name, parameters.slice(/^(?:self|cls)$/.test(parameters[0]?.text ?? '') ? 1 : 0));
    } else if (type === 'ClassDefinition') {
      // A data class takes its fields in order.
      const fields = childOf(node, 'Body')?.children.filter((statement) => childOf(statement, 'TypeDef')) ?? [];
      const names = fields.flatMap((field) => field.children.slice(0, 1));
      addTo(this.signatures, nameOf(node), names);
    }
  }

  private read(node: PythonNode): void {
    const { type, children, scope } = node;
    const operands = children.filter(isOperand);
    if (/^(?:AssignStatement|UpdateStatement|NamedExpression|KeywordPattern)$/.test(type)) {
      const sides = split(children, childOf(node, 'UpdateOp') ? 'UpdateOp' : 'AssignOp');
      // `password: "abc"` is only an annotation to Python, but its author meant a value.
      const values = sides.length > 1 ? sides.pop() : childOf(node, 'TypeDef')?.children.filter(isString);
      for (const targets of sides) this.assign(targets.filter(isOperand), values?.filter(isOperand) ?? []);
    } else if (/^(?:ReturnStatement|YieldStatement|YieldExpression)$/.test(type)) {
      // A property is read as a field.
      for (const value of operands) this.bind([nameOf(scope)], value, `${nameOf(scope)}()`, nameOf(scope));
    } else if (type === 'BinaryExpression' && isComparison(node)) {
      // In `token == "abc"`, each side names the other.
      const [left, right] = operands;
      if (right) this.bind(['', ...this.namesOf(left)], right);
      // `"user" in credentials` asks for a key.
      if (left && childOf(node, 'in') && /^(?:[a-z_]+|[A-Z_]+)$/.test(this.textOf(left) ?? '')) this.keys.add(left);
      else if (left) this.bind(['', ...this.namesOf(right)], left);
    } else if (type === 'MatchClause') {
      for (const pattern of operands.slice(0, -1)) this.bind(this.namesOf(node.parent?.parent?.children[1]), pattern);
    } else if (type === 'CallExpression') this.call(node);
    else if (type === 'ScopeStatement') {
      // What a function gives a global variable is in that function's slot.
      for (const name of operands) addTo(this.values, slotIn(scope?.scope, name.text), name);
    }
    if (/^(?:ArgList|ParamList|Dictionary.*Expression|MappingPattern)$/.test(type) || SEQUENCE.test(type))
      this.list(node);
    for (const [index, child] of children.entries()) {
      if (child.type === 'as' && type === 'WithStatement') {
        this.assign(children.slice(index + 1, index + 2), children.slice(index - 1, index));
      } else if (child.type === 'for') {
        const isLoop = type === 'ForStatement';
        const [targets = [], values = []] = split(children.slice(index + 1, isLoop ? -1 : index + MAX_CHAIN), 'in');
        const items = isLoop ? values.filter(isOperand) : values.slice(0, 1);
        for (const target of targets.filter(isOperand)) this.assign([target], items);
      }
    }
  }

  /** `user, (port, pw) = "me", (1, "abc")` is paired item by item. Where the counts differ, each gets the whole value. */
  private assign(targets: readonly PythonNode[], values: readonly PythonNode[]): void {
    const pairs = [[asOne(targets), asOne(values)]];
    for (const [target, value] of pairs) {
      if (!target || !value) continue;
      if (!isGroup(target)) {
        this.bind(this.namesOf(target), value, ...this.slotsFor(target));
        continue;
      }
      const each = target.children.filter(isOperand);
      const items = isGroup(value) ? value.children.filter(isOperand) : [];
      for (const [index, one] of each.entries()) pairs.push([one, each.length === items.length ? items[index] : value]);
    }
  }

  private slotsFor(target: PythonNode): Slot[] {
    const field = this.fieldOf(target);
    const variable = target.type === 'VariableName' ? target : childOf(target, 'VariableName');
    const isField = target.type === 'VariableName' && target.scope?.type === 'ClassDefinition';
    if (field !== undefined) return [field];
    return variable ? [slotIn(variable.scope, variable.text), ...(isField ? [variable.text] : [])] : [];
  }

  /** An argument is named by its parameter, and by what is called, as in `client.set_token("abc")`. */
  private call(call: PythonNode): void {
    const name = lastName(call);
    const receiver = receiverOf(call);
    const position = PASSWORD_POSITIONS.get(name) ?? PASSWORD_POSITIONS.get(receiver?.text ?? '');
    const names = [name, ...this.namesOf(receiver)];
    const slots = receiver && MUTATOR.test(name) ? this.slotsFor(receiver) : [];
    const items = argumentsOf(call);
    if (name === 'zip') {
      const [keys = [], values = []] = items.map(({ value }) => (isGroup(value) ? itemsOf(value) : []));
      for (const [index, { value }] of values.entries()) this.bind([this.textOf(keys[index]?.value) ?? ''], value);
    }
    items.forEach(({ key, value }, index) => {
      for (const parameters of this.signatures.get(name)?.slice(0, MAX_CHAIN) ?? []) {
        const parameter = key ? parameters.find(({ text }) => text === key.text) : parameters[index];
        if (!parameter) continue;
        if (this.keyVariables.has(slotIn(parameter.scope, parameter.text))) this.keys.add(value);
        const isField = parameter.scope?.type === 'ClassDefinition';
        this.bind([parameter.text], value, isField ? parameter.text : slotIn(parameter.scope, `(${parameter.text})`));
      }
      if (!key && position === undefined && !this.keys.has(value)) this.bind(['', ...names], value, ...slots);
      if (!key && position === index) this.bind(['password'], value);
      if (name === 'compare_digest') this.bind(this.namesOf(items[1 - index]?.value), value);
    });
  }

  /** Keys name their values. So does a string before one, as in `("Authorization", "abc")` or `["--token", "abc"]`. */
  private list(list: PythonNode): void {
    const items = itemsOf(list);
    const isCode = list.type === 'ArgList' || list.type === 'ParamList';
    const nameIn = ({ value }: Item) => /^[\w.-]{1,80}$/.exec(this.textOf(value) ?? '')?.[0] ?? [];
    items.forEach(({ key, value }, index) => {
      const previous = items[index - 1];
      if (key && list.type === 'ParamList') this.assign([key], [value]);
      else if (key) {
        const name = (isCode ? key.text : this.textOf(key)) ?? '';
        const siblings = VALUE_KEY.test(name) ? items.slice(0, MAX_CHAIN).filter((item) => item.value !== value) : [];
        this.keys.add(key);
        this.bind([name, endOfKey(key), ...this.namesOf(key), ...siblings.flatMap(nameIn)], value, name);
      } else if (previous && !previous.key && (isString(previous.value) || this.keys.has(previous.value) || !isCode)) {
        const [name = ''] = [nameIn(previous)].flat();
        const next = this.textOf(value) ?? '';
        // `["--token", "--quiet"]` and `("user", "password", "endpoint")` only list names.
        const anotherName = name.startsWith('-')
          ? /^--?[a-z-]+$/
          : !isCode && items.length > 2
            ? /^[a-z_]+$/
            : undefined;
        if (!anotherName?.test(next)) this.bind([name], value);
      }
    });
  }

  private bind(names: readonly string[], value: PythonNode, ...slots: Slot[]): void {
    this.all.push({ names, value });
    for (const slot of slots) addTo(this.values, slot, value);
  }
}

export const isComparison = ({ children }: PythonNode) => children.some(({ type }) => /^(?:CompareOp|in)$/.test(type));
const isGroup = (node: PythonNode | undefined) => /^(?:Tuple|Array|Parenthesized)Expression$/.test(node?.type ?? '');
/** `a, b` is a tuple even without brackets. */
const asOne = ([first, ...rest]: readonly PythonNode[]) =>
  first && rest.length > 0 ? { ...first, type: 'TupleExpression', children: [first, ...rest] } : first;
/** The last word of a key that is worked out, such as `prefix + "_token"`. */
const endOfKey = (key: PythonNode | undefined) =>
  isString(key) ? '' : (/(\w+)\W*$/.exec(key?.text.slice(-80) ?? '')?.[1] ?? '');
const nameOf = (definition: PythonNode | undefined) => childOf(definition, 'VariableName')?.text ?? '';
export const slotIn = (scope: PythonNode | undefined, name: string) => `${scope?.scope ? scope.from : 'top'} ${name}`;
