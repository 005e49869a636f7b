import { stringify } from 'yaml';
import type { JsonObject } from '../../platform/json.ts';
import type { Field } from '../scenario/input/field.ts';
import { Findings } from '../scenario/input/findings.ts';
import { asWritten, readTemplate } from '../scenario/input/placeholders.ts';
import { readScenario } from '../scenario/read-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';

/** The top of a scenario's text, which is known to hold one document. */
export function rootOf(text: string, file: string): Field {
  return asWritten(readTemplate(text, file, new Findings(file))[0] as Field);
}

/** A generated scenario goes through the reader of files, so that `run` will find the same in it. */
export function scenarioOf(document: JsonObject): Scenario {
  return readScenario(rootOf(stringify(document), 'generated.yaml'), {});
}
