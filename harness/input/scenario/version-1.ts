import { isDeepStrictEqual } from 'node:util';
import { flavourNamed, type ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import type { EngineSettings } from '../../../mocks/server/engine-traits.ts';
import type { PodShape } from '../../../mocks/server/pod-shape.ts';
import { isObject, type JsonObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { listOf } from '../../../platform/wording.ts';
import type { Scenario } from '../../model/scenario.ts';
import { type ServedWorkload, servedWorkloads } from '../cluster/served-workloads.ts';
import { titleOf } from '../cluster/workloads.ts';
import type { Field } from '../document/field.ts';
import type { BackendRules } from './backends/backends.ts';
import { backendSources, draftedBy, frontsOf } from './backends/workload-backends.ts';

/** All that the versions of the format differ in. They have the same keys, and no other file tests a version. */
export interface Format extends BackendRules {
  readonly defaults: Scenario['defaults'];
  /** Says that the unit of a trace's times is in doubt. */
  doubtTimeUnit(trace: Field, doubt: string): void;
}

const CURRENT: Format = {
  sourcesOf: backendSources,
  followsWorkloads: true,
  defaults: {},
  doubtTimeUnit: (trace, doubt) => trace.report(doubt),
};

/** It runs `backends` as it is written, with the defaults that it was released with. */
const VERSION_1: Format = {
  sourcesOf(list, mentions, view) {
    const { fronts, written } = frontsOf(list.items(), mentions, view);
    const described = fronts.map((front) => ({ ...front, hasOwnWorkers: true }));
    for (const each of servedWorkloads(described, view)) warnOfDisagreement(each, written.get(each.name));
    return list.items().map((field) => ({ field }));
  },
  followsWorkloads: false,
  podDefaults: { withSettings, prefixCaching: false },
  defaults: { terminationGraceMs: 30_000, attainmentPercent: 50 },
  // It played such a file in milliseconds.
  doubtTimeUnit: (trace, doubt) => trace.warn('trace-time-unit', doubt),
};

export const formatOf = (version: number | undefined) => (version === 1 ? VERSION_1 : CURRENT);

/** Version 1 gave every pod these settings, whatever its engine and GPU. */
function withSettings(backend: Field, shape: PodShape, own: EngineSettings): PodShape {
  const gpu = backend.at('gpu').text ?? backend.at('gpu', 'like').text;
  const hadFp8Cache = shape.engine === 'vllm' && gpu === 'h200' && shape.precision === 'fp8';
  const usual = { maxRunning: 256, maxStepTokens: 2048, prefixCaching: false };
  const released = { ...usual, ...(hadFp8Cache && { kvCachePrecision: 'fp8' }) };
  const filled = Object.entries(released).filter(([key]) => !backend.has(key));
  const differing = filled.flatMap(([key, value]) => {
    const engines = own[key as keyof EngineSettings];
    return value === engines ? [] : `${key} ${value} (not ${engines})`;
  });
  const message = `version 1 gives backend ${backend.at('name').text} ${listOf(differing, 'and')}; write version: 2 for the engine's own defaults`;
  if (differing.length > 0) backend.note('version-1-defaults', message);
  return { ...shape, ...Object.fromEntries(filled) };
}

function warnOfDisagreement({ workload, facts, keys, name, peers }: ServedWorkload, own: Field | undefined): void {
  if (!own || !isObject(own.value)) return;
  const pods = sum(peers(name).map((peer) => Number(peer.keys.pods)));
  const said: JsonObject = { model: facts.model, gpu: facts.gpuProduct, ...keys, pods, speculative: draftedBy(keys) };
  // What follows from an image's tag is no disagreement.
  said.reserveFullPrompt = undefined;
  if (said.server === 'vllm-0.10' && own.at('server').value === 'vllm-0.11') said.server = undefined;
  const isSame = (key: string, value: unknown) =>
    key === 'server'
      ? flavourNamed(value as ServerName) === flavourNamed(own.at(key).value as ServerName)
      : isDeepStrictEqual(value, own.at(key).value);
  const isOwn = (key: string) =>
    isObject(own.at(key).value) || (own.has('profile') && (key === 'model' || key === 'gpu') && !own.has(key));
  const differing = Object.entries(said).flatMap(([key, value]) =>
    value === undefined || isOwn(key) || isSame(key, value) ? [] : `${key}: ${value}`,
  );
  const message = `${titleOf(workload)} has ${listOf(differing, 'and')}, which backend ${keys.name} does not; with version: 2, what backends leaves out comes from the manifests`;
  if (differing.length > 0) own.warn('manifest-disagrees', message, name);
}
