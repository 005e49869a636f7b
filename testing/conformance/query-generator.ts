import seedrandom from 'seedrandom';
import { AGGREGATORS } from '../../mocks/prometheus/promql/aggregation.ts';
import { FUNCTIONS } from '../../mocks/prometheus/promql/functions.ts';
import { COMPARISONS, PRECEDENCE, SET_OPERATORS } from '../../mocks/prometheus/promql/operators.ts';

/** A query with its parts, so that a disagreement can be traced to the innermost. */
export interface Query {
  readonly text: string;
  /** The function, aggregation or operator at its root, or its kind of leaf. */
  readonly root: string;
  readonly operands: readonly Query[];
  /** Of a range or a subquery. */
  readonly window?: { readonly rangeMs: number; readonly stepMs?: number; endMs(atMs: number): number };
}

const METRICS = ['calls_total', 'calls_total', 'heat', 'heat', 'share', 'queue', 'odd', 'wait_bucket', 'born_seconds'];
const MATCHERS = [
  ...['job="web"', "job!='api'", 'zone=""', 'zone!=""', 'pod=`pod-1`', 'pod=~"pod-[0-2]"', 'pod!~".*(3|4)"'],
  ...['code=~"2.*|"', 'job=~"(?i)WEB"', 'zone=~"a|b"', 'pod=~"pod.*"', 'job!~"we"', 'job="w\\x65b"', 'job="none"'],
];
const NUMBERS = '0 1 1 2 2 3 0.5 0.9 .25 10 1e2 0x10 -1 -2.5 60 NaN Inf -Inf'.split(' ');
const LABELS = ['job', 'pod', 'zone', 'code', 'le'];
const STRINGS = {
  label_replace: [
    ['made', 'zone', 'pod', '__name__'],
    ['$1', 'x$2$1', '$1x', '$name', '$$', '', 'fixed', '$0'],
    ['pod', 'job', 'zone', 'missing', '__name__'],
    ['(.*)', '(.)(.*)', '(?P<name>[a-z]+)-(\\\\d)', '', 'web|a', 'pod.*', '(a)|(b)', '('],
  ],
  label_join: [['made', 'zone'], ['-', ''], LABELS, ['__name__', ...LABELS]],
};

/** Well-typed queries, drawn from the evaluator's own tables so that a new function is tried at once. */
export class QueryGenerator {
  private readonly random: () => number;

  constructor(seed: string) {
    this.random = seedrandom.alea(seed);
  }

  /** Every query's time is half a second past a whole one, as is every time after `@`. */
  timeMs(): number {
    return 60_500 + 1000 * Math.floor(this.random() * 870);
  }

  query(): Query {
    const type = this.pick([...Array(14).fill('vector'), 'scalar', 'matrix']);
    return this[type](this.pick([1, 1, 2, 2, 3]));
  }

  private vector(depth: number): Query {
    if (depth <= 0) return node('selector', this.selector() + this.shift().text);
    const roll = this.random();
    if (roll < 0.5) return this.call('vector', depth - 1);
    if (roll < 0.68) return this.aggregation(depth - 1);
    if (roll < 0.71) return this.signed(this.vector(depth - 1));
    return this.binary(depth - 1);
  }

  private scalar(depth: number): Query {
    const roll = this.random();
    if (depth <= 0 || roll < 0.2) return node('number', this.pick(NUMBERS));
    if (roll < 0.6) return this.call('scalar', depth - 1);
    // No brackets, so that precedence decides.
    const symbols = [...PRECEDENCE.keys()].filter((symbol) => !SET_OPERATORS.has(symbol));
    const link = () => this.pick(symbols).replace(/^[=!<>]+$/, '$& bool');
    const operands = [0, 0, depth - 1].map((each) => this.scalar(each));
    const [first, second, third] = operands.map(({ text }) => text);
    return node('chain', `(${first} ${link()} ${second} ${link()} ${third})`, operands);
  }

  private matrix(depth: number): Query {
    const { text: shift, endMs } = this.shift();
    const [range, rangeMs] = this.pick([
      ['25s', 25_000],
      ['1m', 60_000],
      ['1m30s', 90_000],
      ['5m', 300_000],
    ]);
    if (depth <= 0) return { ...node('range', `${this.selector()}[${range}]${shift}`), window: { rangeMs, endMs } };
    const stepSeconds = this.pick([13, 20, 30, undefined]);
    const operand = this.vector(depth - 1);
    // The extra 250 ms keep the window's start off its own steps and those of a subquery around it.
    const text = `(${operand.text})[${range}250ms:${stepSeconds ? `${stepSeconds}s` : ''}]${shift}`;
    const window = { rangeMs: rangeMs + 250, stepMs: (stepSeconds ?? 60) * 1000, endMs };
    return { ...node('subquery', text, [operand]), window };
  }

  private call(returns: 'scalar' | 'vector', depth: number): Query {
    const [name, { parameters, last }] = this.pick(
      [...FUNCTIONS].filter(([, each]) => (each.returns ?? 'vector') === returns),
    );
    const types = last && this.random() < 0.3 ? parameters.slice(0, -1) : parameters;
    const operands = types.map((type, index) => {
      if (type === 'string') return node('string', `"${this.pick(STRINGS[name][index - 1])}"`);
      if (type === 'vector' && name === 'histogram_quantile' && this.random() < 0.8) return this.buckets();
      if (name.startsWith('absent') && this.random() < 0.5) return this.missing(type);
      return this[type](type === 'scalar' ? depth - 1 : depth);
    });
    return node(name, `${name}(${listed(operands)})`, operands);
  }

  private buckets(): Query {
    const buckets = `wait_bucket${this.pick(['', '', '{le!="+Inf"}', '{le!="0.1"}'])}`;
    const change = `delta(${buckets}[2m])`;
    return node('buckets', this.pick([buckets, change, `sum by (le, job) (${buckets})`, `${buckets} % 7`]));
  }

  private missing(type: string): Query {
    const matchers = this.some(MATCHERS).join(', ');
    return node('missing', `missing{${matchers}}${type === 'matrix' ? '[1m]' : ''}`);
  }

  private aggregation(depth: number): Query {
    const [name, { parameter }] = this.pick([...AGGREGATORS]);
    const operands = [this.vector(depth)];
    if (parameter === 'scalar') operands.unshift(this.scalar(depth - 1));
    if (parameter === 'string') operands.unshift(node('string', this.pick(['"value"', '"zone"'])));
    const grouping = this.pick(['', 'by', 'without']).replace(/.+/, ` $& (${this.some([...LABELS, '__name__'])}) `);
    const body = `(${listed(operands)})`;
    return node(name, name + (this.random() < 0.5 ? grouping + body : body + grouping), operands);
  }

  private signed(operand: Query): Query {
    return node('sign', `${this.pick(['-', '-', '+'])}(${operand.text})`, [operand]);
  }

  private binary(depth: number): Query {
    const symbol = this.pick([...PRECEDENCE.keys()]);
    const isSet = SET_OPERATORS.has(symbol);
    const operands = [this.vector(depth), this.vector(this.pick([0, depth]))];
    let modifiers = COMPARISONS.has(symbol) && this.random() < 0.4 ? ' bool' : '';
    if (!isSet && this.random() < 0.4) operands[this.pick([0, 1])] = this.scalar(depth);
    else if (this.random() < 0.7) {
      modifiers += ` ${this.pick(['on (pod)', 'on (pod, job)', 'on (job)', 'on ()', 'ignoring (code, le)', 'ignoring (zone)'])}`;
      const side = isSet ? '' : this.pick(['', 'group_left', 'group_right']);
      if (side) modifiers += ` ${side} (${this.some(['zone', 'code'])})`;
    }
    return node(symbol, `(${operands[0].text}) ${symbol}${modifiers} (${operands[1].text})`, operands);
  }

  private selector(): string {
    const matchers = this.random() < 0.4 ? [this.pick(MATCHERS)] : [];
    if (this.random() < 0.06) return `{${['__name__=~"heat|que.+"', ...matchers]}}`;
    return this.pick(METRICS) + (matchers.length > 0 ? `{${matchers}}` : '');
  }

  private shift(): { text: string; endMs(atMs: number): number } {
    const offsetSeconds = this.random() < 0.15 ? this.pick([7, 45, 120, -30]) : 0;
    const pinnedMs = this.random() < 0.08 ? this.timeMs() : undefined;
    const pin = pinnedMs ? ` @ ${pinnedMs / 1000}` : this.random() < 0.03 ? this.pick([' @ start()', ' @ end()']) : '';
    return {
      text: pin + (offsetSeconds ? ` offset ${offsetSeconds}s` : ''),
      endMs: (atMs) => (pinnedMs ?? atMs) - offsetSeconds * 1000,
    };
  }

  private pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.random() * items.length)];
  }

  private some(items: readonly string[]): string[] {
    return items.filter(() => this.random() < 0.3);
  }
}

const node = (root: string, text: string, operands: Query[] = []): Query => ({ root, text, operands });
const listed = (operands: readonly Query[]) => operands.map(({ text }) => text).join(', ');
