import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { readAnalyzerManifests } from './load.ts';

const read = (text, vars = {}) => readAnalyzerManifests(`${folderWith({ 'a.yaml': text })}/a.yaml`, vars);

test('opens lists, fills what --var names, and leaves other placeholders to the container', () => {
  const text = `apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Pod, metadata: { name: theirs }, spec: { image: \${IMAGE}, command: "ls \${HOME}" } }
---
`;
  expect(read(text, { IMAGE: 'theirs:1' })).toMatchObject({
    objects: [{ kind: 'Pod', spec: { image: 'theirs:1', command: `ls \${HOME}` } }],
    problems: [],
  });
});

test('refuses a file with no objects', () => {
  expect(read('# nothing\n').problems).toMatchObject([{ message: 'holds no Kubernetes object' }]);
});
