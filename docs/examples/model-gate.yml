# A GitHub Actions workflow that fails when the model misses its bar. Copy it to .github/workflows/.
# Exit status 3 means that a gate did not pass, and 2 that the data or the call is wrong.
name: Model gate
on:
  pull_request:
    paths: [train.toml, loans.csv, holdout.csv, requirements.txt]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      ALERTS: ${{ secrets.ALERTS }} # an Apprise URL; where it is empty, as for a fork, no one is told
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install
        run: pip install -r requirements.txt # which names your copy of Foldwise
      - name: Train, and hold the test scores to their bars
        run: foldwise run train.toml --require "roc_auc>=0.75" --require "brier<=0.2"
      - name: Check the model on rows that were kept apart
        run: foldwise predict holdout.csv --name loans --out scored.csv --fail-on drift --fail-on degraded
      - name: Export
        run: foldwise export loans model
      - uses: actions/upload-artifact@v4
        with:
          name: model-card
          path: model/MODEL_CARD.md
