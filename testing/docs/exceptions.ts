/** Commands that the docs tests parse but do not run: what each needs, and the test that runs its like. */
export const ONLY_PARSED = [
  {
    needs: 'a cluster',
    coveredBy: 'harness/tools/capture/round-trip.kind.test.ts',
    commands: [
      'weighbridge capture --context prod --prometheus-service monitoring/prometheus:9090 --watch 30m --out dump.json',
      'weighbridge capture --context prod --prometheus-service monitoring/prometheus:9090 --span 1h --out dump.json',
    ],
  },
  {
    needs: 'a cluster',
    coveredBy: 'harness/cli/commands/analyzer.test.ts',
    commands: ['weighbridge analyzer --context staging --prometheus http://127.0.0.1:9090'],
  },
  {
    needs: 'a cluster',
    coveredBy: 'harness/cli/commands/context.kind.test.ts',
    commands: ['weighbridge tune chat.yaml --context staging --namespace ci --shards 20'],
  },
  {
    needs: 'Docker',
    coveredBy: 'harness/environments/kind/run-on-kind.kind.test.ts',
    commands: [
      'weighbridge run scenarios/cluster --env kind --keep',
      'weighbridge run scenarios/cluster --env kind --analyzer-manifests f5-analyzer.yaml',
    ],
  },
  {
    needs: 'InfluxDB',
    coveredBy: 'testing/conformance/influxdb.kind.test.ts',
    commands: [
      'weighbridge run examples/scripts/influxdb.yaml --allow-source influx --set analyzer.dataSources.0.endpoint=http://127.0.0.1:8086',
    ],
  },
  {
    needs: 'a fixed port, and Ctrl-C',
    coveredBy: 'harness/cli/commands/mock.test.ts',
    commands: ['weighbridge mock vllm', 'weighbridge mock dcgm --follow http://127.0.0.1:8000 --interval 5s'],
  },
];

/** Such a command must be listed above, so that no test reaches a contributor's cluster or waits for ever. */
export const REACHES_OUT = /^weighbridge (mock|analyzer|capture) |--(context|env|allow-source|watch)\b/;

/** Commands that exit 1, as their page explains. Elsewhere a comment that starts with "fails" says so. */
export const FINDS_A_FAULT = [
  'weighbridge inspect dump.json',
  'weighbridge inspect examples/dumps/replaced-pod.yaml',
  'weighbridge explore my-script.yaml --out found',
  'weighbridge run found/valid-weights-seed-1-run-2.yaml',
];

/** Options that are added to make a long command short. It is first parsed as it stands. */
export const SHRINKING: [RegExp, string][] = [
  [/ run .*--seeds /, '--seeds 2'],
  [/ run --library(?!.* --name)/, '--name blind-ladder'],
  [/ explore /, '--runs 2 --workers 1'],
  [/ tune /, '--seeds 1 --presets off,low --schedules 10s --workers 1'],
];

/** Pages that no option makes short, which `npm run test:slow` follows. */
export const SLOW_PAGES = ['docs/explore.md', 'docs/recipes.md', 'docs/scripts.md'];
