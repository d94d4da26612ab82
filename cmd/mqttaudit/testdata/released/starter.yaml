# mqttaudit policy, started from what was on the broker on 2027-01-02. An entry counts only once you
# have confirmed it by removing the # before its lines.

# site: Plant A
broker: "mqtt://127.0.0.1:45645"
branches: ["site/#", "spBv1.0/#"]

# The clients that belong here. In an id, * matches any run of characters. The roles are historian,
# hmi, alarm, dashboard, engineering, gateway, bridge and other; those below are guesses.
clients:
#  - id: "gw-a"   # online 127.0.0.1:43318
#    role: gateway
#    owner: ""
#  - id: "historian-1"   # online 127.0.0.1:43302
#    role: historian
#    owner: ""
#  - id: "hmi-1"   # online 127.0.0.1:43322
#    role: hmi
#    owner: ""

# The owner register. An approval is valid once it names an owner and a purpose. It may also have
# max_rate (messages a second) and expires (2099-06-30).
wildcards:
#  - client: "historian-1"
#    filter: "site/+/telemetry/#"   # draws about 8 msg/s
#    owner: ""
#    purpose: ""

limits:
  long_lived: 24h   # an unapproved broad filter is an error after this long
