# Deals the scenarios among two jobs, and merges their results. Copy it to .github/workflows/.
name: Balancing
on: [pull_request]
permissions: { contents: read }
jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: { shard: [1, 2] }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      # A failed check is left for the job that merges.
      - run: >-
          npx weighbridge run scenarios --seeds 5 --shard ${{ matrix.shard }}/2 --out shards/${{ matrix.shard }}
          --no-github-annotations || [ $? = 1 ]
      - uses: actions/upload-artifact@v4
        with: { name: "shard-${{ matrix.shard }}", path: "shards/${{ matrix.shard }}" }
  verdict:
    needs: shard
    # GitHub counts a skipped job as passed, so this one must run, and refuse a missing shard.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      - uses: actions/download-artifact@v4
        with: { pattern: shard-*, path: shards }
      - run: npx weighbridge merge shards/* --out results
      - if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
