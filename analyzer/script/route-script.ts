import type { JsonObject } from '../../platform/json.ts';
import type { Rule } from '../../platform/members.ts';
import type { MemberWeight } from '../decide/weigh.ts';
import type { Ports, ScriptCall } from '../ports/ports.ts';
import type { ScriptRunner } from '../ports/script-runner.ts';
import type { DataSource } from '../spec.ts';
import { callScript } from './call.ts';
import { readScriptWeights, type ScriptReply } from './reply.ts';
import { scriptWeights, slotsOf } from './script-weights.ts';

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

  private call<Value>(action: ScriptCall['action'], accept: (reply: ScriptReply) => Value | string) {
    const { source, fileName, secrets } = this.program;
    const timeoutMs = this.ports.settings.assumptions.scriptTimeout;
    return callScript<Value>(this.runner, {
      action,
      job: { source, fileName, input: `${JSON.stringify(this.inputFor(action))}\n`, timeoutMs },
      secrets,
      accept: (reply) => {
        const value = accept(reply);
        if (typeof value !== 'string') this.state = reply.state ?? this.state;
        return value;
      },
    });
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
