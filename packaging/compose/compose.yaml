# mqttaudit beside a Mosquitto, with no capabilities. docs/install.md has the steps.
services:
  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports:
      - 127.0.0.1:1883:1883
      - 127.0.0.1:9883:9883 # mqttaudit's report and metrics, as it is in this network namespace
    volumes:
      - ./mosquitto:/mosquitto/config
      - log:/mosquitto/log
      - data:/mosquitto/data

  mqttaudit:
    image: mqttaudit
    pull_policy: never # it comes from `docker load`
    restart: unless-stopped
    depends_on:
      mosquitto: {condition: service_started, restart: true}
    command: [serve, --username, auditor, --topic, "#", --history, mqttaudit.db, --listen, "0.0.0.0:9883"]
    environment:
      MQTTAUDIT_PASSWORD: ${MQTTAUDIT_PASSWORD:?put the password of the login auditor in .env}
    # It finds the broker by its process, and counts each client's bytes on its sockets.
    pid: service:mosquitto
    network_mode: service:mosquitto
    # Only the broker's own user may read its log.
    user: "1883:1883"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      # At the broker's own paths, which is how it knows that they are the same files.
      - ./mosquitto:/mosquitto/config:ro
      - log:/mosquitto/log:ro
      - audit:/data

volumes:
  log:
  data:
  audit:
