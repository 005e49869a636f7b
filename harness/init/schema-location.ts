import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../package-root.ts';

const SCHEMA_FILE = 'scenario.schema.json';
const INSTALLED = `node_modules/weighbridge/${SCHEMA_FILE}`;

/** As seen from a scenario in `folder`. A project's own copy comes first, since that path holds in every clone. */
export function schemaLocation(folder: string): string {
  for (let above = resolve(folder), up = ''; ; above = dirname(above), up += '../') {
    if (existsSync(join(above, INSTALLED))) return `${up || './'}${INSTALLED}`;
    if (above === dirname(above)) return pathToFileURL(packagePath(SCHEMA_FILE)).href;
  }
}
