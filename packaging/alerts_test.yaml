# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a well-run site is quiet, though it has notes
    interval: 1m
    input_series:
      - {series: 'up{job="mqttaudit", instance="a"}', values: 1x120}
      - {series: 'mqttaudit_broker_up{job="mqttaudit", instance="a"}', values: 1x30 0 1x90}
      - {series: 'mqttaudit_outcome{job="mqttaudit", instance="a", outcome="incomplete"}', values: 1x10 0x110}
      - {series: 'mqttaudit_check_complete{job="mqttaudit", instance="a", rule="broad-filter", core="true"}', values: 1x120}
      - {series: 'mqttaudit_check_complete{job="mqttaudit", instance="a", rule="retained-replay", core="false"}', values: 0x120}
      - {series: 'mqttaudit_findings{rule="broad-filter", severity="error"}', values: 0x120}
      - {series: 'mqttaudit_findings{rule="broad-filter", severity="info"}', values: 1x120}
      - {series: 'mqttaudit_finding_info{rule="bridge-down", severity="info", client="retired"}', values: 1x120}
      - {series: 'mqttaudit_wildcard_messages_per_second{client="h", filter="#", owner="Ann", basis="estimated"}', values: 90x120}
      - {series: 'mqttaudit_wildcard_budget_messages_per_second{client="h", filter="#", owner="Ann"}', values: 100x120}
      - {series: mqttaudit_approval_next_expiry_timestamp_seconds, values: 2592000x120}
      - {series: mqttaudit_history_write_ok, values: 1x120}
      - {series: mqttaudit_policy_reload_ok, values: 1x120}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: an auditor that was never scraped is not silence
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="MqttauditDown"}', value: 1}]

  - name: a lost broker is not also an alert for each check
    interval: 1m
    input_series:
      - {series: 'up{job="mqttaudit", instance="a"}', values: 1x70}
      - {series: 'mqttaudit_broker_up{job="mqttaudit", instance="a"}', values: 0x70}
      - {series: 'mqttaudit_outcome{job="mqttaudit", instance="a", outcome="incomplete"}', values: 1x70}
      - {series: 'mqttaudit_check_complete{job="mqttaudit", instance="a", rule="broad-filter", core="true"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="MqttauditBrokerLost"}', value: 1}
          - {labels: '{alertname="MqttauditIncomplete"}', value: 1}

  - name: faults of the audit, and findings
    interval: 1m
    input_series:
      - {series: 'up{job="mqttaudit", instance="a"}', values: 1x70}
      - {series: 'up{job="mqttaudit", instance="b"}', values: 0x70}
      - {series: 'mqttaudit_broker_up{job="mqttaudit", instance="a"}', values: 1x70}
      - {series: 'mqttaudit_check_complete{job="mqttaudit", instance="a", rule="suback-rejected", core="true"}', values: 0x70}
      - {series: mqttaudit_history_write_ok, values: 0x70}
      - {series: mqttaudit_policy_reload_ok, values: 0x70}
      - {series: 'mqttaudit_findings{rule="broad-filter", severity="error"}', values: 2x70}
      - {series: 'mqttaudit_findings{rule="unknown-client", severity="warning"}', values: 1x70}
      - {series: 'mqttaudit_wildcard_messages_per_second{client="h", filter="#", owner="Ann", basis="estimated"}', values: 1500x70}
      - {series: 'mqttaudit_wildcard_budget_messages_per_second{client="h", filter="#", owner="Ann"}', values: 100x70}
      - {series: mqttaudit_approval_next_expiry_timestamp_seconds, values: 604800x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="MqttauditDown"}', value: 1}
          - {labels: '{alertname="MqttauditCheckIncomplete"}', value: 1}
          - {labels: '{alertname="MqttauditHistoryNotWritten"}', value: 1}
          - {labels: '{alertname="MqttauditPolicyNotReloaded"}', value: 1}
          - {labels: '{alertname="MqttauditErrors"}', value: 1}
          - {labels: '{alertname="MqttauditWarnings"}', value: 1}
          - {labels: '{alertname="MqttauditWildcardOverBudget"}', value: 1}
          - {labels: '{alertname="MqttauditApprovalExpires"}', value: 1}
    alert_rule_test:
      - alertname: MqttauditWildcardOverBudget
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, client: h, filter: "#", owner: Ann}
            exp_annotations: {summary: "h draws 1.5k msg/s on #, over the budget of Ann."}

  - name: each fault on the data path gives one alert
    interval: 1m
    input_series:
      - {series: 'up{job="mqttaudit", instance="a"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="not-delivered", severity="error"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="not-delivered", severity="error", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="missing-client", severity="error"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="missing-client", severity="error", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="silent-branch", severity="error"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="silent-branch", severity="error", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="bridge-down", severity="warning"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="bridge-down", severity="warning", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="publish-denied", severity="error"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="publish-denied", severity="error", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="historian-clean-session", severity="warning"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="historian-clean-session", severity="warning", client="c", filter="site/#"}', values: 1x70}
      - {series: 'mqttaudit_findings{rule="connection-loop", severity="error"}', values: 1x70}
      - {series: 'mqttaudit_finding_info{rule="connection-loop", severity="error", client="c", filter="site/#"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="MqttauditNotDelivered"}', value: 1}
          - {labels: '{alertname="MqttauditMissingClient"}', value: 1}
          - {labels: '{alertname="MqttauditSilentBranch"}', value: 1}
          - {labels: '{alertname="MqttauditBridgeDown"}', value: 1}
          - {labels: '{alertname="MqttauditPublishDenied"}', value: 1}
          - {labels: '{alertname="MqttauditHistorianCleanSession"}', value: 1}
          - {labels: '{alertname="MqttauditConnectionLoop"}', value: 1}
    alert_rule_test:
      - alertname: MqttauditNotDelivered
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, rule: not-delivered, client: c, filter: "site/#"}
            exp_annotations: {summary: "c is not sent all that site/# matches; the report gives the cause."}
