# For a job that runs daily. VictoriaMetrics gets one sample a run, so each rule looks back for the
# latest; with a Pushgateway that changes nothing. For a rarer job, lengthen 26h and 3d.
groups:
  - name: plimsoll
    interval: 5m
    rules:
      - alert: PlimsollContainerAtRisk
        expr: last_over_time(plimsoll_drift_findings{severity="error"}[3d]) > 0
        labels:
          severity: critical
        annotations:
          summary: A container was OOM-killed or is close to its memory limit
          description: "{{ $labels.job }} found errors: {{ $value }}. Its log and plimsoll_container_drift name the containers."

      - alert: PlimsollDrift
        expr: last_over_time(plimsoll_drift_findings{severity="warning"}[3d]) > 0
        labels:
          severity: warning
        annotations:
          summary: Memory requests or limits have drifted
          description: "{{ $labels.job }} found warnings: {{ $value }}. Its log and plimsoll_container_drift name the containers."

      - alert: PlimsollIncomplete
        expr: last_over_time(plimsoll_drift_blind_spots[3d]) > 0
        labels:
          severity: warning
        annotations:
          summary: The drift check could not see everything
          description: "The last run of {{ $labels.job }} may have missed drift. Its log says why."

      - alert: PlimsollStale
        expr: time() - last_over_time(plimsoll_window_end_timestamp_seconds[3d]) > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: The drift check has stopped succeeding
          description: "{{ $labels.job }} last reported {{ $value | humanizeDuration }} ago."

      # With several jobs, copy this rule for each, with a matcher on `job`.
      - alert: PlimsollAbsent
        expr: absent_over_time(plimsoll_window_end_timestamp_seconds[3d])
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: No drift check is reporting
          description: No Plimsoll job has pushed its metrics in 3 days.
