// `knip` finds what nothing imports, and `knip --production` what only tests use. A `!` marks the product.
export default {
  entry: [
    'harness/cli/launcher.ts!',
    'harness/api/{index,annotations,vitest}.ts!',
    'harness/tools/worker.ts!',
    'reports/html/browser/main.ts!',
    '**/*executable.ts!',
    'bench/*.ts!',
    'scripts/*.mjs!',
    '**/*.test.ts',
    '**/fixtures/**/*.ts',
  ],
  project: ['{platform,analyzer,mocks,reports,harness,bench}/**/*.ts!', '!**/{testing,fixtures}/**!', '!**/*.test.ts!'],
  include: ['files', 'exports', 'types', 'duplicates'],
  ignoreExportsUsedInFile: process.argv.includes('--production'),
};
