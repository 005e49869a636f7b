import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { scriptWithoutSecrets } from './script-secrets.ts';
import { withoutSecrets } from './secrets.ts';

/** Samples are parted by a blank line. */
const samplesOf = (name) =>
  readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n\n')
    .slice(1)
    .map((sample) => `${sample}\n`);
const SPELLINGS = samplesOf('scripts-with-secrets.txt');
const HARMLESS = samplesOf('scripts-without-secrets.txt');
const linesOf = (text) => text.split(/\r\n?|\n/).length;

/** Those of the scripts that Python refuses. */
function invalidOf(scripts) {
  const program = `import json, sys
def is_invalid(script):
    try: compile(script, "script", "exec")
    except SyntaxError: return True
print(json.dumps(list(filter(is_invalid, json.load(sys.stdin)))))`;
  const options = { input: JSON.stringify(scripts), encoding: 'utf8' };
  return JSON.parse(execFileSync('python3', ['-W', 'ignore', '-c', program], options));
}

// A plain word, so that nothing but its place can give it away.
test.each(SPELLINGS)('%j loses its secret', (script) => {
  for (const lineEnd of ['\n', '\r\n']) {
    const clean = scriptWithoutSecrets(script.replaceAll('\n', lineEnd));
    expect(clean).not.toMatch(/tuna|fish/i);
    expect(clean).toContain('redacted');
    expect(linesOf(clean)).toBe(linesOf(script));
    expect(scriptWithoutSecrets(clean)).toBe(clean);
  }
});

test('what is left is still Python', () => {
  const scripts = SPELLINGS.flatMap((script) => [script, script.replaceAll('\n', '\r\n')]);
  expect(invalidOf([...scripts, ...scripts.map((script) => scriptWithoutSecrets(script))])).toEqual([]);
});

test.each(HARMLESS)('%j stays as it is', (script) => {
  expect(scriptWithoutSecrets(script)).toBe(script);
});

test.each(['prometheus.py', 'influxdb.py'])('the example %s stays as it is, also beside a secret', (name) => {
  const script = readFileSync(packagePath(`examples/scripts/${name}`), 'utf8');
  expect(scriptWithoutSecrets(script)).toBe(script);
  expect(scriptWithoutSecrets(`${script}PASSWORD = "password"\n`)).toBe(`${script}PASSWORD = "[redacted]"\n`);
});

test('a script loses its literal secrets, and is otherwise the same program', () => {
  const script = (secret) => `TOKEN = "${secret}"
password = os.environ.get("PASSWORD", '${secret}')
password = source["password"]
if token == "none": headers = {"Authorization": "Basic " + token, "X-Auth": f"Bearer {token}"}
requests.get(url, auth=("admin", "${secret}"), params=("query", "up"))
session.auth = HTTPBasicAuth(user, '${secret}')
session.auth = (source["username"], source["password"])
manager.add_password(None, url, "admin", "${secret}")
manager.add_password(None, url, user, password)
basic = base64.b64encode(b"admin:${secret}")
basic = base64.b64encode(f"{user}:{password}".encode())
basic = base64.b64encode(("%s:%s" % pair).encode())
sort_key = "name"
`;
  expect(scriptWithoutSecrets(script('hunter2'))).toBe(script('[redacted]'));
});

test.each([
  ['token = "ab%scd" % x', 'token = "[redacted]%s[redacted]" % x'],
  ['token = f"ab{x!r:>4}"', 'token = f"[redacted]{x!r:>4}"'],
  ['url = "http://me:hunter2@prom:9090/a"', 'url = "http://redacted:redacted@prom:9090/a"'],
  ['dsn_of("host=db password=hunter2 port=1")', 'dsn_of("host=db password=[redacted] port=1")'],
  [
    'token = "a" if stage == "prod" else os.environ["T"]',
    'token = "[redacted]" if stage == "prod" else os.environ["T"]',
  ],
  ['C = {"a": "x", "b": "y"}\ntoken = C["a"]', 'C = {"a": "[redacted]", "b": "y"}\ntoken = C["a"]'],
])('%j loses no more than it must', (script, clean) => {
  expect(scriptWithoutSecrets(script)).toBe(clean);
});

test.each([
  'password = "tunafish\nx = 1',
  "password = 'tuna'fish'",
  'password = “tunafish”',
  'password "tunafish"',
  'password =\n  "tunafish"',
  'password = = "tunafish"',
  'def f(:\n  token = (\n    "tunafish"\nx = 1',
  'call(1,\nuser, password = "me", "tunafish"\n',
  'x = """never closed\ntoken = a or ("tunafish")\n',
  'print "hello"\n  token = ["tuna",\n"fish"]',
  'token = t"tunafish{x}"',
])('the broken script %j loses its secret', (script) => {
  expect(scriptWithoutSecrets(script)).not.toMatch(/tuna|fish/);
});

test.each([
  ['nested', `token = ${'('.repeat(20_000)}"tunafish"${')'.repeat(20_000)}`],
  ['joined', `token = ${'"tunafish" + '.repeat(20_000)}""`],
  ['too long for a ConfigMap', `${'x = 1\n'.repeat(200_000)}token = (\n"tunafish")`],
])('a script that is %s loses its secret', (_, script) => {
  expect(scriptWithoutSecrets(script).includes('tunafish')).toBe(false);
});

test.each(['weigh.py', 'weigh', 'script.txt'])('a script under the key %s loses its secret', (key) => {
  const data = { [key]: 'user, password = "me", "tunafish"' };
  const clean = withoutSecrets({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data });
  expect(clean.data[key]).toMatch(/^user, password = (?!.*tunafish)/);
});

const PLACES = [
  (name, value) => `${name} = ${value}`,
  (name, value) => `${name}: Optional[str] = ${value}`,
  (name, value) => `a, self.${name} = 1, ${value}`,
  (name, value) => `c["${name}"] += ${value}`,
  (name, value) => `f(1, ${name}=${value})`,
  (name, value) => `c = {"a": 1, "${name}": ${value}}`,
  (name, value) => `v = ${value}\ndef f(${name}): pass\nf(v)`,
  (name, value) => `def get_${name}():\n\treturn ${value}`,
];
const WRAPPERS = [
  '(\n@ # why\n)',
  '(a or @)',
  '(@ if a else b)',
  '(@).strip()',
  'f(@)',
  '[@][0]',
  '(a + @)',
  '("x" @)',
];
const spelling = fc
  .record({
    place: fc.constantFrom(...PLACES),
    name: fc.constantFrom('password', 'API_KEY', 'hfToken', 'client_secret', 'db_pw'),
    prefix: fc.constantFrom('', 'r', 'f', 'u'),
    quote: fc.constantFrom('"', "'", '"""', "'''"),
    padding: fc.string({ unit: fc.constantFrom(...'a1 #:=%@/é', '\\\\', '\\"', "\\'", '{{', '\\\n'), maxLength: 5 }),
    wrappers: fc.array(fc.constantFrom(...WRAPPERS), { maxLength: 3 }),
  })
  .map(({ place, name, prefix, quote, padding, wrappers }) => {
    const literal = `${prefix}${quote}${padding}tunafish${padding}${quote}`;
    const wrap = (inner, wrapper, index) =>
      index > 0 && wrapper === '("x" @)' ? inner : wrapper.split('@').join(inner);
    return `${place(name, wrappers.reduce(wrap, literal))}\n`;
  });

test('any spelling among any harmless code loses its secret, and stays Python', () => {
  const results = [];
  fc.assert(
    fc.property(fc.constantFrom(...HARMLESS), spelling, fc.constantFrom('\n', '\r\n'), (harmless, secret, lineEnd) => {
      const script = (harmless + secret).replaceAll('\n', lineEnd);
      const clean = scriptWithoutSecrets(script);
      expect(clean).not.toContain('tunafish');
      expect(linesOf(clean)).toBe(linesOf(script));
      results.push(clean);
    }),
    { numRuns: 300 },
  );
  expect(invalidOf(results)).toEqual([]);
});

test('a syntax error before a secret does not let it through', () => {
  const damage = fc.string({ unit: fc.constantFrom(...'([{)]}"\':=$ \n\tx', '"""', 'def ', 'if '), maxLength: 6 });
  fc.assert(
    fc.property(damage, spelling, (before, secret) => {
      // Together these are no error, but a docstring and a comment.
      fc.pre(!(before.includes('"""') && /""".*#/s.test(secret)));
      expect(scriptWithoutSecrets(`${before}\n${secret}`)).not.toContain('tunafish');
    }),
    { numRuns: 300 },
  );
});
