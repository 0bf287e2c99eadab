# promtool test rules deploy/alerts/rules.test.yaml
rule_files: [rules.yaml]
evaluation_interval: 5m

tests:
  - name: drift alerts from the run that finds it until the run that does not
    interval: 24h
    input_series:
      - {series: 'plimsoll_drift_findings{job="prod",severity="error"}', values: 0 2 0}
      - {series: 'plimsoll_drift_findings{job="prod",severity="warning"}', values: 0 0 3}
      - {series: 'plimsoll_drift_findings{job="prod",severity="info"}', values: 9 9 9}
    alert_rule_test:
      - {eval_time: 12h, alertname: PlimsollContainerAtRisk}
      - eval_time: 47h
        alertname: PlimsollContainerAtRisk
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations:
              summary: A container was OOM-killed or is close to its memory limit
              description: "prod found errors: 2. Its log and plimsoll_container_drift name the containers."
      - {eval_time: 49h, alertname: PlimsollContainerAtRisk}
      - {eval_time: 47h, alertname: PlimsollDrift}
      - eval_time: 49h
        alertname: PlimsollDrift
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: Memory requests or limits have drifted
              description: "prod found warnings: 3. Its log and plimsoll_container_drift name the containers."

  - name: a run that saw too little is not taken for a clean one
    interval: 24h
    input_series:
      - {series: 'plimsoll_drift_blind_spots{job="prod"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 12h, alertname: PlimsollIncomplete}
      - eval_time: 25h
        alertname: PlimsollIncomplete
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: The drift check could not see everything
              description: The last run of prod may have missed drift. Its log says why.

  - name: a job that stops pushing to VictoriaMetrics is stale, and later absent
    interval: 24h
    input_series:
      - {series: 'plimsoll_window_end_timestamp_seconds{job="prod"}', values: 0 86400}
    alert_rule_test:
      - {eval_time: 49h, alertname: PlimsollStale}
      - eval_time: 51h
        alertname: PlimsollStale
        exp_alerts: &stale
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: The drift check has stopped succeeding
              description: prod last reported 1d 3h 0m 0s ago.
      - {eval_time: 51h, alertname: PlimsollAbsent}
      - eval_time: 98h
        alertname: PlimsollAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No drift check is reporting
              description: No Plimsoll job has pushed its metrics in 3 days.

  - name: a Pushgateway that goes on serving an old push does not hide a stopped job
    interval: 5m
    input_series:
      - {series: 'plimsoll_window_end_timestamp_seconds{job="prod"}', values: 0+0x400}
    alert_rule_test:
      - {eval_time: 25h, alertname: PlimsollStale}
      - {eval_time: 27h, alertname: PlimsollStale, exp_alerts: *stale}
