export const application = (name) => ({
  kind: 'HTTPRoute',
  group: 'gateway.networking.k8s.io',
  name,
  namespace: 'default',
});

export const builtinScript = (metricsSources, more = {}) => ({
  type: 'builtin',
  builtin: { name: 'LLMLoadMonitor', metricsSources },
  ...more,
});

export const validSpec = (changes = {}) => ({
  applications: [application('chat')],
  schedule: '10s',
  dataSources: [{ name: 'metrics', endpoint: 'http://127.0.0.1:9090' }],
  script: builtinScript(['vLLM']),
  ...changes,
});
