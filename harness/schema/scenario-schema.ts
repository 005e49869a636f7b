import * as z from 'zod';
import { analyzerSpec } from '../../analyzer/spec.ts';
import { MIG_PROFILES } from '../../mocks/exporters/mig-profiles.ts';
import { GPUS, MODELS } from '../../mocks/server/hardware.ts';
import { CHECKS } from '../checks/checks.ts';
import { EVENTS } from '../events/events.ts';
import { BACKEND } from '../scenario/backends.ts';
import { GOES_WITH, LOAD, normalTokens, tokens, uniformTokens } from '../scenario/load.ts';
import { SERIES } from '../scenario/pod-series.ts';
import { burst, ramp, rateOrSilence } from '../scenario/rate.ts';
import { BACKEND_REF, ROUTE } from '../scenario/short-routes.ts';
import { GPU, keyOf, MODEL } from '../scenario/specifications.ts';
import { EVENT_TIMES } from '../scenario/steps.ts';
import { TOP_LEVEL } from '../scenario/top-level.ts';
import { sliceEnds, speedFactor } from '../scenario/trace.ts';
import { WINDOW } from '../scenario/windows.ts';
import { described } from './describe.ts';
import {
  anyOf,
  exactlyOneOf,
  has,
  listOf,
  mapOf,
  orNull,
  patchOn,
  type Schema,
  schemaOf,
  unless,
  when,
} from './json-schema.ts';

const text = z.string().min(1);

function builtInOrOwn(builtIn: object, own: z.ZodObject): Schema {
  const { required = [], ...map } = mapOf({ like: keyOf(builtIn).optional(), ...own.shape });
  return anyOf(schemaOf(keyOf(builtIn)), { ...map, ...unless(has('like'), has(...required)) });
}

function backend(): Schema {
  const migProfiles = new Set(Object.values(MIG_PROFILES).flatMap((profiles) => Object.keys(profiles)));
  const map = mapOf(BACKEND, {
    model: builtInOrOwn(MODELS, MODEL),
    gpu: builtInOrOwn(GPUS, GPU),
    mig: schemaOf(z.enum([...migProfiles])),
    omitMetrics: listOf(schemaOf(text)),
    series: listOf(mapOf(SERIES)),
    addresses: listOf(schemaOf(text)),
  });
  return { ...map, allOf: [unless(has('addresses'), has('pods')), unless(has('profile'), has('model', 'gpu'))] };
}

function route(): Schema {
  const backendRefs = listOf(mapOf(BACKEND_REF), 1);
  const rules = listOf(mapOf({ backendRefs: ROUTE.backendRefs.unwrap() }, { backendRefs }), 1);
  return { ...mapOf(ROUTE, { backendRefs, rules }), ...exactlyOneOf('backendRefs', 'rules') };
}

function analyzer(): Schema {
  const { script } = analyzerSpec.shape;
  const custom = script.shape.custom.unwrap().extend({ file: text });
  const spec = analyzerSpec.extend({ script: z.strictObject({ ...script.shape, custom }) });
  return anyOf({ const: 'none' }, patchOn(schemaOf(spec)));
}

function load(): Schema {
  const tokenCount = schemaOf(z.union([tokens, uniformTokens, normalTokens]));
  const map = mapOf(LOAD, {
    rate: schemaOf(z.union([rateOrSilence, ramp])),
    burst: schemaOf(burst),
    slice: schemaOf(sliceEnds),
    speed: schemaOf(speedFactor),
    repeat: schemaOf(z.union([z.boolean(), z.int().min(1)])),
    promptTokens: tokenCount,
    outputTokens: tokenCount,
  });
  return {
    ...map,
    dependencies: Object.fromEntries(Object.entries(GOES_WITH).map(([key, owner]) => [key, [owner]])),
    allOf: [
      exactlyOneOf('route', 'pod', 'backend'),
      exactlyOneOf('rate', 'concurrency', 'trace'),
      unless(has('trace'), has('promptTokens', 'outputTokens')),
      when(has('trace'), { not: anyOf(has('promptTokens'), has('outputTokens')) }),
    ],
  };
}

/** An event or a check. Its kind picks its other keys, so that an editor offers only those. */
function step(
  key: string,
  kinds: Readonly<Record<string, { readonly fields: z.ZodRawShape }>>,
  times: z.ZodRawShape,
  rulesOf: (name: string, keys: readonly string[]) => Schema[] = () => [],
): Schema {
  const names = Object.keys(kinds).map((name) => ({ const: name }));
  const { additionalProperties: _, ...common } = mapOf({ [key]: text, ...times }, { [key]: anyOf(...names) });
  const commonKeys = Object.fromEntries([key, ...Object.keys(times)].map((name) => [name, true]));
  const allOf = Object.entries(kinds).map(([name, { fields }]) => {
    const own = mapOf(fields);
    const rules = rulesOf(name, Object.keys(fields));
    return when(
      { properties: { [key]: { const: name } }, ...has(key) },
      { ...own, properties: { ...commonKeys, ...own.properties }, allOf: rules.length > 0 ? rules : undefined },
    );
  });
  return { ...common, allOf };
}

function rulesOfCheck(name: string, keys: readonly string[]): Schema[] {
  // A notice with no bounds must have been given at least once.
  const bounds = name === 'notice' ? [] : keys.filter((key) => ['min', 'max', 'steps'].includes(key));
  return [
    ...(bounds.length > 0 ? [anyOf(...bounds.map((key) => has(key)))] : []),
    ...(keys.includes('pod') ? [exactlyOneOf('pod', 'backend')] : []),
  ];
}

/** The shape of a scenario, from the reader's own tables. What names and times refer to is left to the reader. */
export function scenarioSchema(): Schema {
  // A list whose items are all commented out is null.
  const optionalList = (item: Schema) => orNull(listOf(item));
  const map = mapOf(TOP_LEVEL, {
    manifests: optionalList(schemaOf(text)),
    backends: listOf(backend(), 1),
    routes: optionalList(route()),
    analyzer: analyzer(),
    load: optionalList(load()),
    events: optionalList(step('do', EVENTS, EVENT_TIMES)),
    expect: optionalList(step('check', CHECKS, WINDOW, rulesOfCheck)),
  });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Weighbridge scenario',
    ...described(map),
    // With no manifests, there is no analyzer to patch.
    ...unless(has('manifests'), { properties: { analyzer: has('schedule', 'script') } }),
  };
}

export const scenarioSchemaText = () => `${JSON.stringify(scenarioSchema(), undefined, 2)}\n`;
