import { unescape as percentDecode } from 'node:querystring';
import type { KubeObject } from '../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../platform/json.ts';

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

const HIDDEN = '[redacted]';

/** The `user:password@` of a URL, as written. */
const USERINFO = /(?<=:\/\/)[^\s/]*@/g;

/** What an endpoint holds before its `@`. */
export function credentialsIn(endpoint: string): Credentials {
  const { username = '', password = '' } = URL.canParse(endpoint) ? new URL(endpoint) : {};
  return { username: percentDecode(username), password: percentDecode(password) };
}

/** Read without the schema, since an invalid resource has passwords too. */
export function credentialsOf(resource: KubeObject): Credentials[] {
  return listAt(resource, 'spec', 'dataSources')
    .flatMap((source) => [source, valueAt(source, 'auth')])
    .flatMap((place) => [
      { username: textAt(place, 'username') ?? '', password: textAt(place, 'password') ?? '' },
      credentialsIn(textAt(place, 'endpoint') ?? ''),
    ]);
}

/** Hides each password, in every form in which a server may repeat it, and the userinfo of any URL. */
export function redact(text: string, known: readonly Credentials[]): string {
  return known
    .flatMap(formsOf)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, form) => rest.replaceAll(form, HIDDEN), text)
    .replace(USERINFO, `${HIDDEN}@`);
}

function formsOf({ username, password }: Credentials): string[] {
  if (password === '') return [];
  const bytes = Buffer.from(password);
  const basic = Buffer.from(`${username}:${password}`).toString('base64');
  // Through bytes, because encodeURIComponent throws on half a surrogate pair.
  return [...new Set([password, JSON.stringify(password).slice(1, -1), encodeURIComponent(bytes.toString()), basic])];
}
