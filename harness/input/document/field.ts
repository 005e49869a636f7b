import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { isObject, sortedJson, valueAt } from '../../../platform/json.ts';
import { InputError } from '../../../platform/problems.ts';
import { HIDDEN, isSecret, looksLikeKey } from '../../../platform/secret-text.ts';
import type { Note } from '../../model/scenario.ts';
import { valueWithoutSecrets } from '../secrets/secrets.ts';
import type { Findings, Place } from './findings.ts';

export type KeyPath = readonly PropertyKey[];
export type Part = 'key' | 'value';

/** Where the user wrote a value. */
export interface Origin {
  /** Paths in the value are relative to this file. */
  readonly file: string;
  readonly findings: Findings;
  /** The Kubernetes object that it is part of, such as `Deployment llama`. */
  readonly owner?: string;
  locate(path: KeyPath, part: Part): Place;
}

/** Such as `events[2].pod`. */
export function describePath(path: KeyPath): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^[\w-]+$/.test(String(key)) ? `.${String(key)}` : `[${JSON.stringify(key)}]`;
  });
  return steps.join('').replace(/^\./, '');
}

/** The path that `name` means in `file`. A scenario written on Windows also runs elsewhere. */
export function pathNamedIn(file: string, name: string): string {
  const beside = (path: string) => (isAbsolute(path) ? path : join(dirname(file), path));
  return beside(name.includes('\\') && !existsSync(beside(name)) ? name.replaceAll('\\', '/') : name);
}

const MAX_SUBJECT_VALUE = 100;

export const digestOf = (text: string) => `#${createHash('sha256').update(text).digest('hex').slice(0, 7)}`;

/**
 * `=` and the value of a field, flag or variable of this name, unless it is secret. One that is long, or could be a key,
 * is given by a digest, so that a change to it is still another subject.
 */
export function valueInSubject(name: string, value: unknown): string {
  if (value === undefined || value === null) return '';
  const clean = valueWithoutSecrets(name, value);
  const text = typeof clean === 'string' ? clean : sortedJson(clean);
  if (text === HIDDEN) return '';
  const mayHoldSecret = looksLikeKey(text) || isSecret(name, text);
  const isShown = text.length <= MAX_SUBJECT_VALUE && !mayHoldSecret && !text.includes('\n');
  return `=${isShown ? text : digestOf(text)}`;
}

function adviceOnPath(name: string): string {
  if (/\p{Cc}/u.test(name)) return '; in double quotes a backslash starts an escape, so write the path with /';
  const hasForeignDrive = /^[a-z]:[\\/]/i.test(name) && !isAbsolute(name);
  return hasForeignDrive ? '; that drive is on Windows, so give the path from the folder of this file' : '';
}

/** A value of the user's, not yet checked, that knows where it came from. */
export class Field {
  constructor(
    readonly value: unknown,
    readonly origin: Origin,
    readonly path: KeyPath = [],
  ) {}

  get text(): string | undefined {
    return typeof this.value === 'string' ? this.value : undefined;
  }

  /** A key with nothing after it counts as left out. */
  get isGiven(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  at(...path: KeyPath): Field {
    return new Field(valueAt(this.value, ...path), this.origin, [...this.path, ...path]);
  }

  has(...path: KeyPath): boolean {
    return this.at(...path).isGiven;
  }

  /** Those of the list at this path, and none if it is no list. */
  items(...path: KeyPath): Field[] {
    const list = this.at(...path);
    return Array.isArray(list.value) ? list.value.map((_, index) => list.at(index)) : [];
  }

  keys(...path: KeyPath): string[] {
    const { value } = this.at(...path);
    return isObject(value) ? Object.keys(value) : [];
  }

  /** Another value, whose problems are reported here. */
  holding(value: unknown): Field {
    return new Field(value, this.origin, this.path);
  }

  place(part: Part = 'value'): Place {
    return this.origin.locate(this.path, part);
  }

  /** For the text of a message. What was rendered may have no line, and goes by its field. */
  where(part?: Part): string {
    const { file, line, field } = this.place(part);
    return line === undefined ? [file, field].filter(Boolean).join(': ') : `${file}:${line}`;
  }

  report(message: string, part: Part = 'value'): undefined {
    this.origin.findings.add({ ...this.place(part), message });
  }

  /**
   * What `accept` knows this field by, such as `Service llama spec.sessionAffinity=ClientIP`. It has no index or line,
   * which other edits would move. A `detail`, such as a flag, stands in for the field and its value.
   */
  subject(detail?: string): string {
    const keys = this.path.filter((key) => typeof key === 'string');
    return [this.origin.owner, detail ?? `${describePath(keys)}${valueInSubject(keys.at(-1) ?? '', this.value)}`]
      .filter(Boolean)
      .join(' ');
  }

  /** Names this place in a warning. With no `detail`, the warning accounts for all that is in the field. */
  warn(code: string, message: string, detail?: string): undefined {
    this.origin.findings.note('warning', code, `${this.where('key')}: ${message}`, { subject: this.subject(detail) });
  }

  /** Tells the user what the reader decided. The message names no place. */
  note(code: string, message: string, level: Note['level'] = 'info'): void {
    this.origin.findings.note(level, code, message);
  }

  /** Says why `kind` cannot run what is written here. */
  markSimOnly(message: string): void {
    this.origin.findings.simOnly.push({ ...this.place(), message });
  }

  /** Reads the file that this field names. A problem with the file as a whole is reported here. */
  readFile<Content>(read: (path: string) => Content): Content | undefined {
    const name = String(this.value);
    const path = pathNamedIn(this.origin.file, name);
    try {
      return read(this.origin.findings.willRead(path, { key: this.path }));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      for (const problem of error.problems) {
        if (problem.line === undefined) this.report(`${problem.file}: ${problem.message}${adviceOnPath(name)}`);
        else this.origin.findings.add(problem);
      }
      return undefined;
    }
  }
}

/** A value that has no lines, so its problems are placed by their path. */
export const unlocated = (value: unknown, findings: Findings, file = '') =>
  new Field(value, { file, findings, locate: (path) => ({ file, field: describePath(path) }) });

/** A map with the keys of another laid over it. Each key's problems are reported where it was written. */
export class Overlay extends Field {
  private readonly children: ReadonlyMap<PropertyKey, Field>;

  constructor(base: Field, top: Field) {
    const children = new Map([base, top].flatMap((map) => map.keys().map((key) => [key, map.at(key)] as const)));
    super(Object.fromEntries([...children].map(([key, { value }]) => [key, value])), top.origin, top.path);
    this.children = children;
  }

  override at(...path: KeyPath): Field {
    const child = this.children.get(path[0] ?? '');
    if (path.length === 0) return this;
    return child ? child.at(...path.slice(1)) : super.at(...path);
  }
}
