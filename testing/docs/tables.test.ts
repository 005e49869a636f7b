import { expect, test } from 'vitest';
import { CHECKS } from '../../harness/behaviour/checks/checks.ts';
import { EVENTS } from '../../harness/behaviour/events/events.ts';
import { mapOf, schemaOf } from '../../harness/input/document/json-schema.ts';
import { AUTOSCALER } from '../../harness/input/scenario/backends/autoscalers.ts';
import { GPU, MODEL } from '../../harness/input/scenario/models/specifications.ts';
import { scenarioSchema } from '../../harness/input/scenario/top-level.ts';
import { worldAssumptions } from '../../harness/model/assumptions.ts';
import { flavourNamed, SERVER_FLAVOURS, SERVER_NAMES } from '../../mocks/exporters/servers/flavours.ts';
import { packagePath } from '../../platform/installation.ts';
import { PAGES, table } from './pages.ts';

const code = (text) => `\`${text}\``;

function defaultOf({ default: value }) {
  if (value === undefined || (Object.keys(value).length === 0 && typeof value === 'object')) return '';
  return code(Array.isArray(value) ? `[${value.join(', ')}]` : value);
}

function meaningOf(key) {
  const choices = key.enum ?? key.anyOf?.[0].enum;
  return choices ? `${key.description} Choices: ${choices.map(code).join(', ')}.` : key.description;
}

function keyRows({ properties, required = [] }, prefix = '') {
  return Object.entries(properties).map(([name, key]) => {
    const usual = required.includes(name) ? ' Required.' : defaultOf(key) && ` Default: ${defaultOf(key)}.`;
    return [code(prefix + name), meaningOf(key) + usual];
  });
}

const keys = (...rows) => table(['Key', 'Meaning'], rows.flat());
const rowsOf = (type, prefix = '') => keyRows(schemaOf(type), prefix);

function kinds(title, declarations) {
  const fieldsOf = ({ fields }) => {
    const { properties, required = [] } = schemaOf(mapOf(fields));
    const shown = ([name, key]) => {
      const usual = key.default ? defaultOf(key) : '';
      return `${required.includes(name) ? `**${code(name)}**` : code(name)}${usual && ` (default ${usual})`}`;
    };
    return Object.entries(properties).map(shown).join(', ');
  };
  return table(
    [title, 'Fields', 'Meaning'],
    Object.entries(declarations).map(([name, kind]) => [code(name), fieldsOf(kind), kind.description]),
  );
}

const scenario = scenarioSchema();
const { backends, routes, load, annotation, ingress } = scenario.properties;
const aliasesOf = (name) => Object.keys(SERVER_NAMES).filter((alias) => flavourNamed(alias) === name);

const TABLES = {
  scenario: keys(keyRows(scenario)),
  backends: keys(keyRows(backends.items)),
  servers: table(
    ['`server`', 'What it is', 'Metrics path', 'Source'],
    Object.entries(SERVER_FLAVOURS).map(([name, { description, metricsPath, source }]) => [
      aliasesOf(name).map(code).join(' or '),
      description,
      code(metricsPath),
      code(source),
    ]),
  ),
  series: keys(keyRows(backends.items.properties.series.items)),
  gpu: keys(rowsOf(GPU, 'gpu.')),
  model: keys(rowsOf(MODEL, 'model.')),
  autoscaler: keys(rowsOf(AUTOSCALER, 'autoscaler.')),
  routes: keys(keyRows(routes.items)),
  settings: keys(keyRows(annotation, 'annotation.'), keyRows(ingress, 'ingress.')),
  surroundings: keys(rowsOf(worldAssumptions)),
  load: keys(
    keyRows(load.items),
    keyRows(load.items.properties.request, 'request.'),
    keyRows(load.items.properties.client, 'client.'),
  ),
  events: kinds('`do`', EVENTS),
  checks: kinds('`check`', CHECKS),
};

test('the reference tables of the manual are what the keys, events and checks declare', async () => {
  const placed = [];
  for (const { path, text } of PAGES.filter(({ text }) => text.includes('<!-- table: '))) {
    const current = text.replace(/(<!-- table: (\w+) -->\n)(?:\|.*\n)*/g, (_, marker, name) => {
      placed.push(name);
      return marker + TABLES[name];
    });
    await expect(current).toMatchFileSnapshot(packagePath(path), 'out of date: npm run schema');
  }
  expect(placed.sort()).toEqual(Object.keys(TABLES).sort());
});
