import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

export interface PageAssets {
  readonly script: string;
  readonly style: string;
}

let assets: PageAssets | undefined;

/** What every page carries inside it. The build replaces this module with its result, so dist needs no esbuild. */
export function pageAssets(): PageAssets {
  assets ??= { script: `${uplotNotice()}\n${bundled('browser/main.ts')}`, style: bundled('styles/page.css') };
  return assets;
}

function uplotNotice(): string {
  const licence = readFileSync(createRequire(import.meta.url).resolve('uplot/LICENSE'), 'utf8');
  // A browser turns CRLF into LF before it takes the hash that lets the script run.
  return `/* This page includes uPlot.\n\n${licence.replaceAll('\r\n', '\n')}*/`;
}

function bundled(entry: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL(entry, import.meta.url))],
    bundle: true,
    minify: true,
    format: 'iife',
    target: ['chrome111', 'firefox115', 'safari16.4'],
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}
