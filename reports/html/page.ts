import { createHash } from 'node:crypto';
import { pageAssets } from './assets.ts';
import { type Content, html } from './markup.ts';
import type { Tone } from './parts.ts';

export interface Heading {
  readonly command: string;
  readonly tone: Tone;
  readonly verdict: string;
  /** What was tested, and what the verdict does not say. */
  readonly scope: Content;
}

export const NOT_F5 = "Our analyzer is not F5's: it shares F5's resource and annotation, not its formula.";

const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** One file in pieces. Its policy lets the browser run our script and style, and fetch nothing at all. */
export function* page({ command, tone, verdict, scope }: Heading, sections: Iterable<Content>): Generator<string> {
  const { script, style } = pageAssets();
  const sources = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:`;
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${sources}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>${style}</style>
`;
  yield html`<title>${verdict} · weighbridge ${command}</title>
    </head>
    <body>
    <header>
      <p class="brand"><b>weighbridge</b> ${command}</p>
      <h1 class="${tone}">${verdict}</h1>
      <p class="quiet">${scope}</p>
    </header>
    <main>`.source;
  for (const section of sections) yield html`${section}\n`.source;
  yield `</main>\n<script>${script}</script>\n</body>\n</html>\n`;
}
