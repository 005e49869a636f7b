import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { readInputFiles } from '../harness/input/files.ts';
import { isSupportingFile } from '../harness/input/scenario/load-scenario.ts';
import { scenarioSchemaText } from '../harness/input/scenario/top-level.ts';

const ajv = new Ajv({ strictTypes: false });
const validate = ajv.compile(JSON.parse(scenarioSchemaText()));

/** What an independent validator finds wrong with a scenario's text. */
export const complaintsOf = (text: string) =>
  validate(parse(text, { merge: true })) ? '' : ajv.errorsText(validate.errors);

export function complaintsBelow(...folders: string[]): Record<string, string> {
  const complaints: Record<string, string> = {};
  readInputFiles(folders, ({ path }) => {
    if (!isSupportingFile(path)) complaints[path] = complaintsOf(readFileSync(path, 'utf8'));
  });
  return complaints;
}
