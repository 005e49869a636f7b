import { expect, test } from 'vitest';
import { embeddedJson, html } from './markup.ts';

test('values stay text, in lists too, and markup stays markup', () => {
  const source = html`<p title="${'"><i>'}">${['a&b', html`<b>${0}</b>`, false, undefined]}</p>`.source;
  expect(source).toBe('<p title="&#34;&#62;&#60;i&#62;">a&#38;b<b>0</b></p>');
});

test('marks that reorder text are spelled out, and lines are kept', () => {
  expect(html`${'a\u202eb\0\n  c'}`.source).toBe('a\\u202eb\\u0000\n  c');
});

test('data cannot end its element', () => {
  const data = { name: '</script><!--<script>' };
  const inside = /^<script type="application\/json">([^<]*)<\/script>$/.exec(embeddedJson(data).source)[1];
  expect(JSON.parse(inside)).toEqual(data);
});
