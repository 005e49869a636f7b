import { readFileSync } from 'node:fs';
import { dirname, isAbsolute, relative } from 'node:path';
import { caseText } from './case-file.ts';
import type { Discovery } from './explore.ts';

/** All that a report of a search needs. It is plain data, and holds good on another machine. */
export interface Exploration {
  readonly seed: number;
  readonly runs: number;
  readonly script: string;
  readonly found: Found | undefined;
}

/** One of the user's files, or a script that came from a ConfigMap. */
type CaseFile = { readonly path: string } | { readonly text: string };

export interface Found {
  readonly discovery: Discovery;
  /** By the absolute paths that the discovery holds. */
  readonly files: Readonly<Record<string, CaseFile>>;
}

/** Paths are relative to the working folder, unless the user named the scenario by an absolute one. */
export function filesOf(discovery: Discovery, scratchFolder: string, scenarioPath = '.'): Found['files'] {
  const files: Record<string, CaseFile> = {};
  caseText(discovery, 0, (path) => {
    if (dirname(path) === scratchFolder) files[path] = { text: readFileSync(path, 'utf8') };
    else files[path] = { path: isAbsolute(scenarioPath) ? path : relative('.', path) };
    return path;
  });
  return files;
}
