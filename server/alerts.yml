# Example Prometheus rules for a server's /metrics. Every server of one database gives the same gauges.
groups:
  - name: limbwise
    rules:
      - alert: LimbwiseMachineSilent
        expr: max(limbwise_silent_machines) > 0
        for: 15m
        annotations:
          summary: "{{ $value }} machines have stopped reporting. See /machines, or revoke their tokens."
      - alert: LimbwiseRegression
        expr: max(limbwise_regressions) > 0
        annotations:
          summary: "{{ $value }} findings have regressed. See /findings?state=regressed&triage=open."
      - alert: LimbwiseNewFindings
        expr: max(limbwise_open_findings - limbwise_open_findings offset 1h) > 0
        annotations:
          summary: "{{ $value }} more findings are open than an hour ago. See /findings?since=1h."
