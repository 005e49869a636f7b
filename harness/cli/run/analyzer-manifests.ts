import * as z from 'zod';
import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject } from '../../../platform/json.ts';
import { InputError, type Problem } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import type { Field } from '../../input/document/field.ts';
import { Findings } from '../../input/document/findings.ts';
import { parse } from '../../input/document/parse.ts';
import { fillPlaceholders, readTemplate } from '../../input/document/placeholders.ts';
import { LIMITS } from '../../model/limits.ts';

const word = z.string().min(1);
const anyObject = z.looseObject({
  apiVersion: word,
  kind: word,
  metadata: z.looseObject({ name: word, namespace: word.optional() }),
});

/** The objects, of any kind, in the file that `--analyzer-manifests` names. */
export function readAnalyzerManifests(
  path: string,
  vars: Readonly<Record<string, string>>,
): { objects: KubeObject[]; problems: readonly Problem[]; secrets(): string[] } {
  const findings = new Findings(path);
  const secrets = () => findings.secrets();
  try {
    const text = readTextFile(path, LIMITS.fileBytes);
    // A placeholder that no --var names may be meant for a container's shell, so it fills itself.
    const unchanged = [...text.matchAll(/\$\{([\w.-]+)\}/g)].map(([whole, name = '']) => [name, whole] as const);
    const values = new Map([...unchanged, ...Object.entries(vars)]);
    const objects = readTemplate(text, path, findings).flatMap((each) => readObjects(fillPlaceholders(each, values)));
    findings.throwIfAnyProblem();
    return {
      objects,
      secrets,
      problems: objects.length > 0 ? [] : [{ file: path, message: 'holds no Kubernetes object' }],
    };
  } catch (error) {
    if (error instanceof InputError) return { objects: [], secrets, problems: error.problems };
    throw error;
  }
}

function readObjects(field: Field): KubeObject[] {
  const list = field.at('kind').text?.endsWith('List') ? field.at('items') : field;
  if (Array.isArray(list.value)) return list.items().flatMap(readObjects);
  if (isObject(field.value)) return parse(field, anyObject) ? [field.value as KubeObject] : [];
  field.report('expected a Kubernetes object, with apiVersion, kind and metadata');
  return [];
}
