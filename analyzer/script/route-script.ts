import type { JsonObject } from '../../platform/json.ts';
import type { Rule } from '../../platform/members.ts';
import { messageOf } from '../../platform/problems.ts';
import { redact } from '../../platform/secrets.ts';
import type { MemberWeight } from '../decide/weigh.ts';
import type { Decision, Ports, ScriptCall } from '../ports/ports.ts';
import type { ScriptRunner } from '../ports/script-runner.ts';
import type { DataSource } from '../spec.ts';
import { readReply, readScriptWeights, type ScriptReply, scriptWeights, slotsOf } from './reply.ts';

const MAX_MESSAGE_CHARACTERS = 500;
const MAX_TRACEBACK_CHARACTERS = 3000;
const MAX_STDERR_CHARACTERS = 8000;
const TRACEBACK = 'Traceback (most recent call last):';
/** All but line feeds and tabs. They could redraw a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** A script with all that its resource gives it. When any of this changes, it starts afresh. */
export interface Program {
  readonly source: string;
  readonly fileName: string;
  readonly parameters: Readonly<Record<string, string>>;
  readonly dataSources: readonly DataSource[];
  /** What must not be repeated of its output. */
  readonly secrets: readonly string[];
}

const NO_SOURCE = { endpoint: '', username: '', password: '' };

/** One script's life on one route, from `init` to `cleanup`. */
export class RouteScript {
  /** The log has a `cleanup` under the route's last decision, which still stands. */
  lastDecision: Decision | undefined;
  private state: JsonObject = {};
  private rules: readonly Rule[] = [];
  private isInitialized = false;

  constructor(
    readonly program: Program,
    private readonly runner: ScriptRunner,
    private readonly ports: Ports,
  ) {}

  /** `weights` is undefined when a call failed. */
  async run(rules: readonly Rule[]): Promise<{ calls: ScriptCall[]; weights: MemberWeight[] | undefined }> {
    this.rules = rules;
    const style = this.ports.settings.annotation;
    const pools = slotsOf(rules, style).map((pool) => pool.map(({ member }) => member.address));
    const calls: ScriptCall[] = [];
    if (pools.length === 0) return { calls, weights: [] };
    if (!this.isInitialized) {
      const { record, value } = await this.call('init', () => true);
      calls.push(record);
      if (!value) return { calls, weights: undefined };
      this.isInitialized = true;
    }
    const { record, value } = await this.call('run', ({ weights }) => readScriptWeights(weights, pools));
    return { calls: [...calls, record], weights: value && scriptWeights(value, rules, style) };
  }

  async cleanUp(): Promise<ScriptCall[]> {
    return this.isInitialized ? [(await this.call('cleanup', () => true)).record] : [];
  }

  /** Never throws. `accept` takes what is wanted from the reply, or says in words what is wrong with it. */
  private async call<Value>(action: ScriptCall['action'], accept: (reply: ScriptReply) => Value | string) {
    const { source, fileName, secrets } = this.program;
    const timeoutMs = this.ports.settings.assumptions.scriptTimeout;
    const job = { source, fileName, input: `${JSON.stringify(this.inputFor(action))}\n`, timeoutMs };
    const ending = await this.runner(job).catch((error: unknown) => `could not run: ${messageOf(error)}`);
    const reply = typeof ending === 'string' ? ending : readReply(ending, timeoutMs);
    const value = typeof reply === 'string' ? reply : accept(reply);

    // Before any cut, which could leave half a password.
    const clean = (text: string) => redact(text, secrets).replace(CONTROL_CHARACTERS, '');
    const stderr = typeof ending === 'string' ? '' : clean(ending.stderr);
    const hasCrashed = typeof ending !== 'string' && !ending.stopped && ending.exitCode !== 0;
    const hasFailed = typeof value === 'string';
    if (!hasFailed && typeof reply !== 'string') this.state = reply.state ?? this.state;
    const record: ScriptCall = {
      action,
      message: typeof reply === 'string' ? undefined : reply.message && headOf(clean(reply.message)),
      stderr: tailOf(stderr, MAX_STDERR_CHARACTERS),
      failure: hasFailed ? `${headOf(clean(value))}\n${tracebackIn(stderr, hasCrashed)}`.trimEnd() : undefined,
    };
    return { record, value: hasFailed ? undefined : (value as Value) };
  }

  private inputFor(action: ScriptCall['action']) {
    const { settings, sourceForScript = (source) => source } = this.ports;
    const slots = slotsOf(this.rules, settings.annotation).flat();
    const addressesOf = (some: typeof slots) => [...new Set(some.map(({ member }) => member.address))];
    const pools = [...new Set(slots.map(({ key }) => key))].map((key) => [
      key,
      { member_ips: addressesOf(slots.filter((slot) => slot.key === key)) },
    ]);
    const sources = this.program.dataSources.map((source) => sourceForScript(source));
    return {
      action,
      pool_member_ips: settings.assumptions.scriptMembers === 'list' ? addressesOf(slots) : Object.fromEntries(pools),
      pod_ip_mapping: Object.fromEntries(
        slots.flatMap(({ member: { pod, address } }) => (pod ? [[pod, address]] : [])),
      ),
      data_source: sources[0] ?? NO_SOURCE,
      data_sources: Object.fromEntries(sources.map((source) => [source.name, source])),
      parameters: this.program.parameters,
      state: this.state,
    };
  }
}

/** A syntax error and `sys.exit("why")` have no heading, so after a crash the end of stderr stands in. */
function tracebackIn(stderr: string, hasCrashed: boolean): string {
  const start = stderr.indexOf(TRACEBACK);
  return start >= 0 || hasCrashed ? tailOf(stderr.slice(Math.max(0, start)), MAX_TRACEBACK_CHARACTERS) : '';
}

function headOf(text: string): string {
  return text.length > MAX_MESSAGE_CHARACTERS ? `${text.slice(0, MAX_MESSAGE_CHARACTERS)}…` : text;
}

function tailOf(text: string, most: number): string {
  return text.length > most ? `…${text.slice(-most)}` : text;
}
