import * as z from 'zod';
import { DCGM_FIELDS, namesOf } from '../../mocks/exporters/dcgm-fields.ts';
import { SERVER_FLAVOURS, type ServerFlavourName } from '../../mocks/exporters/flavours.ts';
import type { Field } from './input/field.ts';
import { parse } from './input/parse.ts';
import { unknownWord } from './input/wording.ts';

/** No name depends on these. */
export const ANY_SERVER = { modelName: 'any', engines: 1, kvCacheTokens: 1, maxRunning: 1 };

/** `omitMetrics` of a backend. Omitting what it never serves would test nothing, so that is an error. */
export function readOmittedMetrics(list: Field, server: ServerFlavourName | undefined): string[] {
  if (server === undefined || list.items().length === 0) return [];
  const families = SERVER_FLAVOURS[server].metrics(ANY_SERVER);
  const served = [...families.map(({ name }) => name), ...DCGM_FIELDS.flatMap(namesOf)];
  return list.items().flatMap((field) => {
    const name = parse(field, z.string());
    if (name === undefined || served.includes(name)) return name ?? [];
    return field.report(unknownWord(`${server} or DCGM metric`, name, served)) ?? [];
  });
}
