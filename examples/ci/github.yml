# Save as .github/workflows/robustrec.yml. Set the repository variable ROBUSTREC_GIT to robustrec's git URL,
# with @ and a commit after it, and put your own file in place of ratings.csv.
name: robustrec
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        env:
          ROBUSTREC_GIT: ${{ vars.ROBUSTREC_GIT }}
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "git+$ROBUSTREC_GIT"
      - name: Attack, detect and judge
        run: robustrec scenario ci --data ratings.csv --baseline baseline.json --out robustrec-out
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('robustrec-out/summary.md') != '' }}
        run: cat robustrec-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: robustrec
          path: robustrec-out
