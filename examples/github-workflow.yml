# Save this as .github/workflows/regressions.yml, and name your own dataset and agent.
name: Regressions
on: pull_request
permissions:
  contents: read
jobs:
  regressions:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Your agent, with spanscore among its dependencies.
      - run: pip install .
      - name: Keep the local models between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/spanscore
          key: spanscore-models-${{ hashFiles('pyproject.toml') }}
      - run: spanscore eval examples/regressions.jsonl --agent examples.orders_agent:careful --fail-on-wrong --output report.md
      - if: ${{ !cancelled() }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
