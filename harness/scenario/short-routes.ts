import * as z from 'zod';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { labelName, objectName } from '../../platform/fields.ts';
import { ROUTE_GROUPS, ROUTE_KINDS } from '../../platform/routes.ts';
import { annotationText } from '../events/set-annotation.ts';
import { Field, type Part, type Path } from './input/field.ts';
import { exactlyOne, parseMap } from './input/parse.ts';
import { type Manifests, UNREADABLE } from './manifests.ts';
import { declaredWeight } from './route-spec.ts';

const SERVICE_PORT = 8000;

const list = z.array(z.unknown()).min(1);
export const ROUTE = {
  name: objectName,
  namespace: labelName.default('default'),
  kind: z.enum(ROUTE_KINDS).default('HTTPRoute'),
  backendRefs: list.optional(),
  rules: list.optional(),
  annotation: annotationText.optional(),
};
export const BACKEND_REF = { name: labelName, namespace: labelName.optional(), weight: declaredWeight.default(1) };

function readBackendRefs(rule: Field) {
  return rule
    .at('backendRefs')
    .items()
    .map((field) => {
      const { name, namespace, weight } = parseMap(field, BACKEND_REF).valid;
      return { name, ...(namespace && { namespace }), port: SERVICE_PORT, weight };
    });
}

/** One item of `routes`, spelt out as the object that a cluster would take. */
export function readShortRoute(field: Field): Manifests {
  const parsed = parseMap(field, ROUTE);
  const form = exactlyOne(field, parsed, ['backendRefs', 'rules']);
  const ruleFields = form === 'backendRefs' ? [field] : field.at('rules').items();
  if (form === 'rules') for (const rule of ruleFields) parseMap(rule, { backendRefs: list });
  const { kind = 'HTTPRoute', name = field.at('name').text, namespace, annotation } = parsed.valid;
  const rules = ruleFields.map((rule, index) => ({
    ...(kind === 'HTTPRoute' &&
      ruleFields.length > 1 && { matches: [{ path: { type: 'PathPrefix', value: `/rule-${index}` } }] }),
    backendRefs: readBackendRefs(rule),
  }));
  if (name === undefined || namespace === undefined) return UNREADABLE;

  const object = {
    apiVersion: `${ROUTE_GROUPS[kind][0]}/v1`,
    kind,
    metadata: {
      name,
      namespace,
      ...(annotation !== undefined && { annotations: { [WEIGHTS_ANNOTATION]: annotation } }),
    },
    spec: { ...(kind === 'L4Route' && { protocol: 'TCP' }), rules },
  };
  // `metadata.name` was written as `name`, and `spec.rules[0].backendRefs` perhaps as `backendRefs`.
  const locate = (path: Path, part: Part) =>
    field.at(...path.slice(form === 'backendRefs' && path[0] === 'spec' ? 3 : 1)).place(part);
  const isComplete = !parsed.failed('kind') && rules.length > 0;
  return { kept: [{ object, field: new Field(object, { ...field.origin, locate }) }], isComplete };
}
