# Example Prometheus rules for `mqttaudit serve --listen`, scraped as the job mqttaudit.
# An unknown figure is absent, so keep the first group: without it, silence proves nothing.
groups:
  - name: mqttaudit-sight
    rules:
      - alert: MqttauditDown
        expr: up{job="mqttaudit"} == 0 or absent(up{job="mqttaudit"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: mqttaudit is not being scraped, so nothing audits the broker.
      - alert: MqttauditBrokerLost
        expr: mqttaudit_broker_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its broker; /healthz says why."
      - alert: MqttauditIncomplete
        expr: mqttaudit_outcome{outcome="incomplete"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can give no all-clear; the report says what it lacks."
      - alert: MqttauditCheckIncomplete
        expr: mqttaudit_check_complete{core="true"} == 0 and on (job, instance) mqttaudit_broker_up == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} lacks evidence; the report says how to supply it."
      - alert: MqttauditHistoryNotWritten
        expr: mqttaudit_history_write_ok == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The history cannot be written; check the disk.
      - alert: MqttauditPolicyNotReloaded
        expr: mqttaudit_policy_reload_ok == 0
        labels: {severity: warning}
        annotations:
          summary: The policy has a mistake, so the one before it is still in force.

  # The rules of the last group have alerts of their own.
  - name: mqttaudit-findings
    rules:
      - alert: MqttauditErrors
        expr: >-
          sum without (severity) (mqttaudit_findings{severity="error",
          rule!~"not-delivered|missing-client|silent-branch|bridge-down|publish-denied|historian-clean-session|connection-loop"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.rule }} has {{ $value }} errors; the report names the clients."
      - alert: MqttauditWarnings
        expr: >-
          sum without (severity) (mqttaudit_findings{severity="warning",
          rule!~"not-delivered|missing-client|silent-branch|bridge-down|publish-denied|historian-clean-session|connection-loop"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} has {{ $value }} warnings; the report names the clients."
      - alert: MqttauditWildcardOverBudget
        expr: mqttaudit_wildcard_messages_per_second > ignoring (basis) mqttaudit_wildcard_budget_messages_per_second
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.client }} draws {{ $value | humanize }} msg/s on {{ $labels.filter }}, over the budget of {{ $labels.owner }}."
      - alert: MqttauditApprovalExpires
        expr: mqttaudit_approval_next_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: info}
        annotations:
          summary: An approval in use has expired or will within two weeks; `mqttaudit review` names it.

  # One cause gives one finding, and so one alert. A note raises none.
  - name: mqttaudit-data-path
    rules:
      - alert: MqttauditNotDelivered
        expr: max without (severity) (mqttaudit_finding_info{rule="not-delivered", severity!="info"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.client }} is not sent all that {{ $labels.filter }} matches; the report gives the cause."
      - alert: MqttauditMissingClient
        expr: max without (severity) (mqttaudit_finding_info{rule="missing-client", severity!="info"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.client }} is required, and is not connected."
      - alert: MqttauditSilentBranch
        expr: max without (severity) (mqttaudit_finding_info{rule="silent-branch", severity!="info"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.filter }} has carried nothing for longer than the policy expects."
      - alert: MqttauditBridgeDown
        expr: max without (severity) (mqttaudit_finding_info{rule="bridge-down", severity!="info"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The bridge {{ $labels.client }} is not connected; the report says what it carries."
      - alert: MqttauditPublishDenied
        expr: max without (severity) (mqttaudit_finding_info{rule="publish-denied", severity!="info"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The broker refuses what {{ $labels.client }} publishes; the report gives the rule."
      - alert: MqttauditHistorianCleanSession
        expr: max without (severity) (mqttaudit_finding_info{rule="historian-clean-session", severity!="info"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.client }} keeps no session, so each reconnect loses samples."
      - alert: MqttauditConnectionLoop
        expr: max without (severity) (mqttaudit_finding_info{rule="connection-loop", severity!="info"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The broker keeps throwing {{ $labels.client }} off, or refusing its login; the report gives the reason."
