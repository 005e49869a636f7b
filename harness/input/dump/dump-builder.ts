import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { isRouteKind } from '../../../platform/routes.ts';
import { HIDDEN, isSecret, textWithoutSecrets } from '../../../platform/secret-text.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { OPERATORS, operate } from '../cluster/operators.ts';
import type { DumpedObject, DumpPlace, ListedKind } from '../cluster/versions.ts';
import { Field } from '../document/field.ts';
import { Findings } from '../document/findings.ts';
import { annotationWithin } from './bare-annotation.ts';
import { type BareAnnotation, CAPTURE_VERSION, type Dump, type RecordedSeries } from './dump.ts';
import { keptObject, unrelatedKind } from './kept-object.ts';
import { readQueryResult } from './read-metrics.ts';
import { originalName } from './renamed-metrics.ts';
import type { Parsed, Source } from './source.ts';

const KIND = /^[A-Z]\w{0,62}$/;

interface ListType {
  readonly kind?: string | undefined;
  readonly apiVersion?: string | undefined;
}

/** Sorts what the files hold into a `Dump`. */
export class DumpBuilder {
  private readonly objects: DumpedObject[] = [];
  private readonly bareAnnotations: BareAnnotation[] = [];
  private readonly series: RecordedSeries[] = [];
  private readonly listed: ListedKind[] = [];
  private readonly passedOver = new Map<string, number>();
  private readonly notes: string[] = [];
  private readonly capturedAtMs = new Map<string, number | undefined>();
  private readonly renamedPrefixes = new Set<string>();

  /** False when the value is nothing that a cluster gives. */
  addValue(source: Source, { value: root, start, offsets }: Parsed): boolean {
    const add = (value: unknown, outerOffset: number, listed: ListType): boolean => {
      const offset = offsets?.get(value) ?? outerOffset;
      const strangersIn = (items: readonly unknown[], type: ListType) =>
        items.filter((item) => !add(item, offset, type));
      if (Array.isArray(value)) return strangersIn(value, listed).length < value.length;
      if (!isObject(value)) return false;

      const kind = textAt(value, 'kind') || listed.kind;
      const apiVersion = textAt(value, 'apiVersion') || listed.apiVersion;
      if (!('items' in value) || (kind !== undefined && !kind.endsWith('List'))) {
        return this.addSingle(value, { kind, apiVersion }, source.placeAt(offset));
      }
      const items = value.items ?? [];
      if (!Array.isArray(items)) throw source.refuse(offset, 'the items of this list must be a list');
      // The items of a PodList, as the API server sends it, do not repeat their kind.
      const itemKind = kind?.slice(0, -'List'.length);
      const strangers = strangersIn(items, itemKind ? { kind: itemKind, apiVersion } : {});
      if (kind !== undefined && strangers.length > 0) {
        throw source.refuse(offsets?.get(strangers[0]) ?? offset, 'an item of this list has no valid kind');
      }
      if (textAt(value, 'metadata', 'continue')) this.note(source.placeAt(offset), 'this list is one page of several');
      return kind !== undefined || strangers.length < items.length;
    };
    return add(root, start, {});
  }

  addAnnotation(text: string, place: DumpPlace): void {
    this.bareAnnotations.push({ text: textWithoutSecrets(text), place });
  }

  addSeries(series: readonly RecordedSeries[]): void {
    const clean = ([name, value]: [string, string]) => [
      name,
      isSecret(name, value) ? HIDDEN : textWithoutSecrets(value),
    ];
    for (const one of series) {
      const labels = Object.fromEntries(Object.entries(one.labels).map(clean));
      const original = originalName(labels.__name__ ?? '');
      if (original) this.noteRenaming(labels.__name__, original, one.place);
      this.series.push({ ...one, labels: original ? { ...labels, __name__: original } : labels });
    }
  }

  note({ file, line }: DumpPlace, text: string): void {
    this.notes.push(`${file}${line === undefined ? '' : `:${line}`}: ${text}`);
  }

  finish(): Dump {
    const { objects, bareAnnotations, series, listed, passedOver, notes } = this;
    return { objects: [...objects, ...madeFor(objects)], bareAnnotations, series, listed, passedOver, notes };
  }

  private noteRenaming(name: string, original: string, { file }: DumpPlace): void {
    const [prefix, usual] = [
      name.slice(0, name.length - original.replace(/.*:/, '').length),
      original.replace(/:.*/, ':'),
    ];
    if (this.renamedPrefixes.has(prefix)) return;
    this.renamedPrefixes.add(prefix);
    this.note(
      { file },
      `read the metrics named ${prefix}* as ${usual}*; an analyzer that asks for the usual names will not find them`,
    );
  }

  private addSingle(value: JsonObject, { kind, apiVersion }: ListType, place: DumpPlace): boolean {
    if (kind === undefined || kind === 'PrometheusResult') {
      const series = readQueryResult(kind === undefined ? value : value.result, place);
      const text = annotationWithin(value);
      if (series) this.addSeries(series);
      else if (kind !== undefined) throw refusal(place, 'this PrometheusResult holds no answer from Prometheus');
      else if (text !== undefined) this.addAnnotation(text, place);
      else if ('apiVersion' in value || 'spec' in value) {
        throw refusal(place, 'this object has no kind; is the dump truncated?');
      }
      return series !== undefined || text !== undefined;
    }
    if (!KIND.test(kind)) return false;
    if (kind === 'Capture' && apiVersion === 'weighbridge/v1') {
      this.capturedAtMs.set(place.file, Date.parse(textAt(value, 'metadata', 'creationTimestamp') ?? '') || undefined);
      for (const entry of listedKinds(value, place)) this.listed.push(entry);
      return true;
    }
    if (kind === 'Status' && value.status === 'Failure') this.note(place, 'the API server refused this request');
    const unrelated = unrelatedKind(kind, apiVersion);
    if (unrelated === undefined)
      this.objects.push({
        object: keptObject(value, kind, apiVersion, place),
        place,
        capturedAtMs: this.capturedAtMs.get(place.file),
      });
    // These two only say whether a route is accepted.
    const counted = unrelated ?? ['Gateway', 'Namespace'].find((each) => each === kind);
    if (counted) this.passedOver.set(counted, (this.passedOver.get(counted) ?? 0) + 1);
    return true;
  }
}

/** What operators would make. A dump of a live cluster's routes says itself what is there, and only gains workloads. */
function madeFor(objects: readonly DumpedObject[]): DumpedObject[] {
  if (!objects.some(({ object }) => OPERATORS.has(object.kind))) return [];
  const hasRoutes = objects.some(({ object }) => isRouteKind(object.kind));
  const findings = new Findings('');
  const fields = objects.map(
    ({ object, place }) => new Field(object, { file: place.file, findings, locate: () => place }),
  );
  return [...operate(fields).values()].flatMap(({ resource, made }) =>
    made
      .filter((each) => each.at('kind').text === 'Deployment' || !hasRoutes || !resource.at('metadata', 'uid').isGiven)
      .map(({ value }) => ({ object: value as KubeObject, place: resource.place() })),
  );
}

/** What the `Capture` item of a dump says was read in full. */
function listedKinds(record: unknown, place: DumpPlace): ListedKind[] {
  const version = valueAt(record, 'version') ?? CAPTURE_VERSION;
  if (version !== CAPTURE_VERSION) {
    const cause = typeof version === 'number' ? otherVersion(CAPTURE_VERSION, version) : 'its version is not a number';
    throw refusal(place, `this Capture cannot be read: ${cause}`);
  }
  const lists = listAt(record, 'lists').map((entry) => {
    const [kind = '', namespace, outcome] = ['kind', 'namespace', 'outcome'].map((field) => textAt(entry, field));
    return { kind, namespace, isWhole: outcome === 'listed' || outcome === 'not-installed' };
  });
  // A kind may have several groups, and each must have answered.
  const partial = new Set(lists.filter(({ isWhole }) => !isWhole).map(({ kind, namespace }) => `${kind} ${namespace}`));
  return lists.flatMap(({ kind, namespace }) => (partial.has(`${kind} ${namespace}`) ? [] : { kind, namespace }));
}
