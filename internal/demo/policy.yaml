site: Demo plant
clients:
  - {id: "historian-*", role: historian, owner: OT data team}
  - {id: "gateway-*", role: gateway, owner: Automation}
  - {id: "hmi-*", role: hmi, owner: Automation}
  - {id: alarm-service, role: alarm, owner: Control room}
  - {id: "dash-*", role: dashboard, owner: Production}
wildcards:
  - client: "historian-*"
    filter: "site/a/line/+/telemetry/#"
    owner: OT data team
    purpose: Long-term process record
  - client: alarm-service
    filter: "site/a/line/+/alarm/#"
    owner: Control room
    purpose: Alarm list and call-outs
