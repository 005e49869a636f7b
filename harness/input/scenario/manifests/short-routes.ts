import * as z from 'zod';
import { SCOPE_ANNOTATION, SCOPES, WEIGHTS_ANNOTATION } from '../../../../platform/annotations/weights.ts';
import { labelName, listByHand, objectName } from '../../../../platform/fields.ts';
import { POOL_GROUPS, POOL_KIND, ROUTE_GROUPS, ROUTE_KINDS } from '../../../../platform/routes.ts';
import { annotationText } from '../../../behaviour/events/set-annotation.ts';
import { Field, type KeyPath, type Part } from '../../document/field.ts';
import { exactlyOneOf, mapOf } from '../../document/json-schema.ts';
import { exactlyOne, parseMap } from '../../document/parse.ts';
import { declaredWeight, type Manifests, timeouts, UNREADABLE } from './manifests.ts';

const SERVICE_PORT = 8000;

const list = z.array(z.unknown()).min(1);
const BACKEND_REF = {
  name: labelName.describe('The name of a backend.'),
  namespace: labelName.optional().describe("By default, the route's."),
  kind: z
    .enum(['Service', POOL_KIND])
    .default('Service')
    .describe('An endpoint picker chooses among the pods of an `InferencePool`.'),
  weight: declaredWeight.default(1).describe('Its declared weight. 0 drains it.'),
};
const backendRefs = <List extends z.ZodType>(refs: List) =>
  listByHand(
    refs,
    'The backends that share its traffic, each with a `name`, a `weight`, a `namespace` and a `kind`: `Service` or `InferencePool`.',
    () => mapOf(BACKEND_REF),
  );

const TIMEOUTS = timeouts.describe(
  "Beside `backendRefs`: an HTTPRoute's `request` and `backendRequest`, such as `30s`.",
);

const ROUTE = {
  name: objectName.describe("The route's name."),
  namespace: labelName.default('default').describe('Its Kubernetes namespace.'),
  kind: z
    .enum(ROUTE_KINDS)
    .default('HTTPRoute')
    .describe('An HTTPRoute is balanced per request, and an L4Route per connection.'),
  backendRefs: backendRefs(list.optional()),
  timeouts: TIMEOUTS,
  rules: listByHand(list.optional(), 'In place of `backendRefs`: several rules, each with its own.', () =>
    mapOf({ backendRefs: backendRefs(list), timeouts: TIMEOUTS }),
  ),
  scope: z.enum(SCOPES).optional().describe('What its weights divide, where that is not `ingress.scope`.'),
  annotation: annotationText
    .optional()
    .describe(
      'The raw text of its weights annotation, in force from the first request. An analyzer carries on from it.',
    ),
};
export const routeShape = () => mapOf(ROUTE, exactlyOneOf('backendRefs', 'rules'));

function readBackendRefs(rule: Field) {
  return rule.items('backendRefs').map((field) => {
    const { name, namespace, weight, kind } = parseMap(field, BACKEND_REF).valid;
    const pool = kind === POOL_KIND && { group: POOL_GROUPS[0], kind };
    return { ...pool, name, ...(namespace && { namespace }), port: SERVICE_PORT, weight };
  });
}

/** One item of `routes`, spelt out as the object that a cluster would take. */
export function readShortRoute(field: Field): Manifests {
  const parsed = parseMap(field, ROUTE);
  const form = exactlyOne(field, parsed, ['backendRefs', 'rules']);
  const ruleFields = form === 'backendRefs' ? [field] : field.items('rules');
  if (form === 'rules') for (const rule of ruleFields) parseMap(rule, { backendRefs: list, timeouts });
  if (form === 'rules' && parsed.valid.timeouts) field.at('timeouts').report('goes inside each of the rules', 'key');
  const { kind = 'HTTPRoute', name = field.at('name').text, namespace, annotation, scope } = parsed.valid;
  const annotations = {
    ...(annotation !== undefined && { [WEIGHTS_ANNOTATION]: annotation }),
    ...(scope && { [SCOPE_ANNOTATION]: scope }),
  };
  const rules = ruleFields.map((rule, index) => ({
    ...(kind === 'HTTPRoute' &&
      ruleFields.length > 1 && { matches: [{ path: { type: 'PathPrefix', value: `/rule-${index}` } }] }),
    backendRefs: readBackendRefs(rule),
    ...(rule.has('timeouts') && { timeouts: rule.at('timeouts').value }),
  }));
  for (const given of ruleFields.map((rule) => rule.at('timeouts')).filter(({ isGiven }) => isGiven)) {
    if (kind !== 'HTTPRoute') given.report('only an HTTPRoute has timeouts', 'key');
  }
  if (name === undefined || namespace === undefined) return UNREADABLE;

  const object = {
    apiVersion: `${ROUTE_GROUPS[kind][0]}/v1`,
    kind,
    metadata: { name, namespace, ...(Object.keys(annotations).length > 0 && { annotations }) },
    spec: { ...(kind === 'L4Route' && { protocol: 'TCP' }), rules },
  };
  // `metadata.name` was written as `name`, and `spec.rules[0].backendRefs` perhaps as `backendRefs`.
  const locate = (path: KeyPath, part: Part) =>
    field.at(...path.slice(form === 'backendRefs' && path[0] === 'spec' ? 3 : 1)).place(part);
  const isComplete = !parsed.failed('kind') && rules.length > 0;
  return { kept: [{ object, field: new Field(object, { ...field.origin, locate }), isShortForm: true }], isComplete };
}
