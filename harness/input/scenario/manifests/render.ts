import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import * as z from 'zod';
import { labelName, objectName } from '../../../../platform/fields.ts';
import { packagePath } from '../../../../platform/installation.ts';
import { isObject } from '../../../../platform/json.ts';
import { EnvironmentError, refusal } from '../../../../platform/problems.ts';
import { makeScratch, removeScratch } from '../../../../platform/scratch.ts';
import { textWithoutSecrets } from '../../../../platform/secret-text.ts';
import { causeOfFailure, tooLarge } from '../../../../platform/text-file.ts';
import { LIMITS } from '../../../model/limits.ts';
import { describePath, Field, type KeyPath, type Part } from '../../document/field.ts';
import { type Findings, type Place, unlessRefused } from '../../document/findings.ts';
import { readTemplate } from '../../document/placeholders.ts';
import { isFolder } from '../../files.ts';
import { CHART_FILE, chartFiles, documentsIn, overlayFiles, readSettings } from './render-inputs.ts';

const path = z.string().min(1);
export const OVERLAY = z.strictObject({ kustomize: path.describe('A folder with a kustomization.') });
export const CHART = z.strictObject({
  helm: path.describe("A chart's folder or archive."),
  values: z.array(path).optional().describe('Files of values, of which the last wins.'),
  release: objectName.max(53).optional().describe("The release's name. By default, `release-name`."),
  namespace: labelName.optional().describe('Where it is installed. By default, `default`.'),
});

type Chart = z.output<typeof CHART>;
export type ChartOptions = Omit<Chart, 'helm'>;
export type ManifestSource = string | z.output<typeof OVERLAY> | Chart;

export const pathOfSource = (source: ManifestSource) =>
  typeof source === 'string' ? source : 'helm' in source ? source.helm : source.kustomize;

const TIMEOUT_MS = 60_000;
const INSTALL = { helm: 'https://helm.sh/docs/intro/install', kustomize: 'https://kustomize.io' };
/** A chart often makes these only where the cluster has their API, which `helm template` cannot ask. */
const APIS = Object.entries({
  'autoscaling/v2': ['HorizontalPodAutoscaler'],
  'gateway.networking.k8s.io/v1': ['Gateway', 'HTTPRoute'],
  'inference.networking.k8s.io/v1': ['InferencePool'],
  'k8s.f5net.com/v1alpha1': ['F5BigAnalyzer'],
  'keda.sh/v1alpha1': ['ScaledObject'],
  'monitoring.coreos.com/v1': ['PodMonitor', 'ServiceMonitor'],
}).flatMap(([group, kinds]) => [group, ...kinds.map((kind) => `${group}/${kind}`)]);
const CLUSTER_WIDE = /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|Cluster\w+|\w+Class)$/;
/** There is no such port, so a fetch that the files did not show fails before it connects. */
const NO_NETWORK = 'http://127.0.0.1:99999';
const CONFINED = {
  ...{ HTTP_PROXY: NO_NETWORK, HTTPS_PROXY: NO_NETWORK, NO_PROXY: '', no_proxy: '', GIT_ALLOW_PROTOCOL: 'none' },
  ...{ HELM_PLUGINS: devNull, HELM_DEBUG: 'false', KUBECONFIG: devNull },
};

/** A Job's pod has neither program. */
const SHIPPED = packagePath('dist/rendered.json');
const INHERITED = 'weighbridge.rendered';
let known: Map<string, string> | undefined;

/** What has been rendered, by a digest of all that went into it. A thread starts with what its parent has. */
function rendered(): Map<string, string> {
  known ??=
    (getEnvironmentData(INHERITED) as Map<string, string> | undefined) ??
    new Map(existsSync(SHIPPED) ? JSON.parse(readFileSync(SHIPPED, 'utf8')) : []);
  setEnvironmentData(INHERITED, known);
  return known;
}

export const renderedForPods = (): [string, Buffer][] =>
  rendered().size > 0 ? [[SHIPPED, Buffer.from(JSON.stringify([...rendered()]))]] : [];

function bytesOf(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw refusal(file, causeOfFailure(error));
  }
}

function once(args: readonly string[], files: ReadonlyMap<string, string>, render: () => string): string {
  const hash = createHash('sha256').update(JSON.stringify(args));
  for (const [name, file] of files) hash.update(`\0${name}\0`).update(bytesOf(file));
  const digest = hash.digest('hex');
  const text = rendered().get(digest) ?? render();
  rendered().set(digest, text);
  return text;
}

function run(program: keyof typeof INSTALL, args: readonly string[], source: string): string {
  const options = { env: { ...process.env, ...CONFINED }, timeout: TIMEOUT_MS, maxBuffer: LIMITS.fileBytes };
  const { status, stdout, stderr, error } = spawnSync(program, args, { ...options, encoding: 'utf8' });
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'ENOBUFS') throw tooLarge(source, LIMITS.fileBytes);
  if (code === 'ENOENT')
    throw new EnvironmentError(`${source} needs ${program}, which is not on the PATH; install it: ${INSTALL[program]}`);
  if (status === null)
    throw new EnvironmentError(`${program} did not render ${source}: ${error?.message ?? 'it was killed'}`);
  if (status === 0) return stdout;
  const complaint = stderr.replace(/^(# )?warning.*|^Use --debug.*|^Error: /gim, '').replace(/\s+/g, ' ');
  throw refusal(source, `${program} failed: ${textWithoutSecrets(complaint.trim())}`);
}

/** Lines of the output mean nothing to the user, so each field is placed by `find`, or else named under `file`. */
function placed(document: Field, file: string, find?: (path: KeyPath) => Field | undefined): Field {
  const title = `${document.at('kind').text} ${document.at('metadata', 'name').text}`;
  const locate = (path: KeyPath, part: Part): Place =>
    find?.(path)?.place(part) ?? { file, field: [title, describePath(path)].filter(Boolean).join(', ') };
  return new Field(document.value, { ...document.origin, file, locate });
}

/** The same field in an object as it was written, where the items of a list may have had other places. */
function twinOf(made: Field, written: Field | undefined, [key, ...rest]: KeyPath): Field | undefined {
  if (!written?.isGiven) return undefined;
  if (key === undefined) return typeof made.value === 'object' || made.value === written.value ? written : undefined;
  const inner = made.at(key);
  const name = inner.at('name').value;
  const isSame = (item: Field) => (name ? item.at('name').value === name : isDeepStrictEqual(item.value, inner.value));
  return twinOf(inner, (typeof key === 'number' && written.items().find(isSame)) || written.at(key), rest);
}

function renderOverlay(folder: string, findings: Findings): Field[] {
  const files = overlayFiles(folder, findings);
  const named = new Map(files.map((file) => [relative(folder, file), file]));
  const text = once([], named, () => run('kustomize', ['build', resolve(folder)], folder));
  let written: Field[] | undefined;
  const sourcesOf = (made: Field) => {
    written ??= files.filter((file) => /\.(ya?ml|json)$/.test(file)).flatMap(objectsOrNone);
    // An overlay may have added to the name, at either end.
    const nameOf = (object: Field) => object.at('metadata', 'name').text ?? '\0';
    const alike = written.filter(
      (each) => each.at('kind').text === made.at('kind').text && nameOf(made).includes(nameOf(each)),
    );
    const longest = Math.max(...alike.map((each) => nameOf(each).length));
    return alike.filter((each) => nameOf(each).length === longest);
  };
  return readTemplate(text, `the output of kustomize build ${folder}`, findings).map((made) =>
    placed(made, files.at(-1) as string, (path) => {
      const twins = sourcesOf(made).flatMap((source) => twinOf(made, source, path) ?? []);
      // A single value is from the last patch that set it. A map is from its base, to which patches only add.
      return isObject(made.at(...path).value) ? twins[0] : twins.at(-1);
    }),
  );
}

/** A generator may take in any text. */
const objectsOrNone = (file: string) => unlessRefused(() => documentsIn(file)) ?? [];

/** Helm is given a copy of the files, so it can have read no other. */
function renderChart({ helm: chart, ...options }: Chart, findings: Findings): Field[] {
  const { values = [], release = 'release-name', namespace = 'default' } = options;
  for (const file of values) readSettings(file, findings);
  const own = existsSync(chart) && !isFolder(chart) ? new Map([['', chart]]) : chartFiles(chart, findings);
  const files = new Map([
    ...[...own].map(([name, file]) => [join('chart', name), file] as const),
    ...values.map((file, at) => [`values-${at + 1}.yaml`, file] as const),
  ]);
  const args = [release, `--namespace=${namespace}`, '--skip-tests', `--api-versions=${APIS}`];
  const text = once(args, files, () => {
    const copy = makeScratch('chart');
    try {
      for (const [name, file] of files) {
        mkdirSync(dirname(join(copy, name)), { recursive: true });
        writeFileSync(join(copy, name), bytesOf(file));
      }
      const flags = values.map((_, at) => `--values=${join(copy, `values-${at + 1}.yaml`)}`);
      return run('helm', ['template', ...args, join(copy, 'chart'), ...flags], chart);
    } finally {
      removeScratch(copy);
    }
  });
  const lines = text.split('\n');
  return readTemplate(text, `the output of helm template ${chart}`, findings).map((made) => {
    const comment = lines.slice(0, made.place().line).findLast((line) => line.startsWith('# Source: '));
    const template = own.get(comment?.replace(/^[^/]*\//, '').trim() ?? '') ?? own.get(CHART_FILE) ?? chart;
    const isPlaced = made.at('metadata', 'namespace').text || CLUSTER_WIDE.test(made.at('kind').text ?? '');
    // `helm install` would put it there.
    const metadata = { ...(made.at('metadata').value as object), namespace };
    const inNamespace = !isPlaced && options.namespace && isObject(made.value) && { ...made.value, metadata };
    return placed(inNamespace ? made.holding(inNamespace) : made, template);
  });
}

/** The documents that the user's own program makes of an overlay or a chart. */
export const render = (source: Exclude<ManifestSource, string>, findings: Findings) =>
  'helm' in source ? renderChart(source, findings) : renderOverlay(source.kustomize, findings);
