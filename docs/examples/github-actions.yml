# For a self-hosted runner with figbench installed. The history is outside the workspace, so it lasts.
name: Nightly hardware check
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
permissions: {}
concurrency: figbench
jobs:
  cards:
    runs-on: self-hosted
    timeout-minutes: 120
    env:
      FIGBENCH: /opt/figbench/bin/figbench
      FOLDER: /srv/figbench
    steps:
      - name: Measure
        run: '"$FIGBENCH" nightly --config "$FOLDER/nightly.toml"'
      - name: Summarise
        if: always()
        run: |
          "$FIGBENCH" fleet status "$FOLDER/nights" >status.txt || status=$?
          sed 's/^/    /' status.txt | tee -a "$GITHUB_STEP_SUMMARY"
          exit "${status:-0}"
