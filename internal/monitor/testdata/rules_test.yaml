# What the stories cannot show: a sidecar that is down, the waits, and the wording.
rule_files: [../../../deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="baler", instance="app-1:9464"}', values: 1 0x9 1}
      - {series: 'baler_namenode_queued_calls{feed="events", namenode="nn1:9870"}', values: 900 0 340x7 12}
      - {series: 'baler_namenode_queued_calls_limit{feed="events", namenode="nn1:9870"}', values: 200x10}
      - {series: 'baler_day_mean_file_bytes{feed="events", day="last"}', values: 12500000x11}
      - {series: 'baler_day_mean_file_limit_bytes{feed="events", day="last"}', values: 64000000x11}
    alert_rule_test:
      - {eval_time: 4m, alertname: BalerDown}
      - eval_time: 7m
        alertname: BalerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: baler, instance: "app-1:9464"}
            exp_annotations: {summary: "The sidecar at app-1:9464 does not answer"}
      - {eval_time: 11m, alertname: BalerDown}

      - {eval_time: 0m, alertname: BalerNameNodeQueue}
      - eval_time: 8m
        alertname: BalerNameNodeQueue
        exp_alerts:
          - exp_labels: {severity: warning, feed: events, namenode: "nn1:9870"}
            exp_annotations: {summary: "events sees 340 calls queued at nn1:9870"}

      - eval_time: 11m
        alertname: BalerSmallFiles
        exp_alerts:
          - exp_labels: {severity: warning, feed: events, day: last}
            exp_annotations: {summary: "events has files of 12.5MB on average (last)"}
