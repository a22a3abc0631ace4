# Copy to .github/workflows/. It looks for drift every night, and applies site.yml when started by hand.
name: site

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# A later run waits, and does not cancel one that is changing hosts.
concurrency: site

jobs:
  site:
    # A jump host that has refit, and an ~/.ssh that reaches the hosts.
    runs-on: self-hosted
    timeout-minutes: 120
    env:
      # A folder of this job's own, so that `last` is never an earlier job's run.
      REFIT_STATE_DIR: ${{ github.workspace }}/.refit
    steps:
      - uses: actions/checkout@v4
      - name: Run
        env:
          MODE: ${{ github.event_name == 'schedule' && '--check --fail-on-change' || '' }}
          REFIT_NOTIFY_URL: ${{ secrets.REFIT_NOTIFY_URL }}
        # With exec, the signal of a cancelled job reaches refit.
        run: |
          read -ra mode <<<"$MODE"
          exec refit run site.yml -i inventory "${mode[@]}" --diff --lock site --deadline 90m \
            --junit out/junit.xml --summary "$GITHUB_STEP_SUMMARY"
      - name: Write the report
        if: always()
        run: refit report last -o out/report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: refit
          path: out/
