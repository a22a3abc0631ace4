# Copy to .gitlab-ci.yml. A scheduled pipeline looks for drift; `apply` is started by hand.
# To be notified, add REFIT_NOTIFY_URL as a masked variable of the project.
.refit:
  # A runner on a jump host that has refit, and an ~/.ssh that reaches the hosts.
  tags: [jump-host]
  resource_group: site
  timeout: 2h
  variables:
    # A folder of this job's own, so that `last` is never an earlier job's run.
    REFIT_STATE_DIR: $CI_PROJECT_DIR/.refit
  after_script:
    - refit report last -o out/report.html
  artifacts:
    when: always
    paths: [out/]
    reports:
      junit: out/junit.xml

drift:
  extends: .refit
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - refit run site.yml -i inventory --check --diff --fail-on-change
      --junit out/junit.xml --summary out/summary.md
  # Drift shows as a warning, and anything else as a failure.
  allow_failure:
    exit_codes: 10

apply:
  extends: .refit
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
      when: manual
  script:
    - refit run site.yml -i inventory --diff --lock site --deadline 90m
      --junit out/junit.xml --summary out/summary.md
