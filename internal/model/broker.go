package model

// Broker is the broker, as it describes itself.
type Broker struct {
	URL      string `json:"url"`
	Product  string `json:"product"` // lower case
	Version  string `json:"version"`
	Protocol string `json:"protocol"` // of the probe: "5" or "3.1.1"
	Login    string `json:"login,omitempty"`
	// Offline says why the probe is not connected just now.
	Offline      string        `json:"offline,omitempty"`
	Capabilities *Capabilities `json:"capabilities"` // MQTT 5 only
	// LimitsInFlight is set if by default it limits a client that sets no Receive Maximum.
	LimitsInFlight bool `json:"limits_in_flight,omitempty"`
	// Counters is what the broker counts, where it is understood.
	Counters map[Stat]int64 `json:"counters"`
	// Sys is the raw $SYS values.
	Sys    map[string]string `json:"sys"`
	Advice Advice            `json:"advice"`
}

// Capabilities is what an MQTT 5 CONNACK announces.
type Capabilities struct {
	MaxQoS          int     `json:"max_qos"`
	Retain          bool    `json:"retain"`
	Wildcards       bool    `json:"wildcards"`
	Shared          bool    `json:"shared_subscriptions"`
	SubscriptionIDs bool    `json:"subscription_identifiers"`
	ReceiveMaximum  *uint16 `json:"receive_maximum"`
	MaxPacketSize   *uint32 `json:"max_packet_size"`
}

// Advice is what to do on this kind of broker, in whole sentences.
type Advice struct {
	Subscriptions string `json:"subscriptions"`     // to have a source of them
	Earlier       string `json:"earlier,omitempty"` // to see those that are older than the source
	Logging       string `json:"logging,omitempty"` // to have a log record connects, subscribes and unsubscribes
	Clients       string `json:"clients"`           // to name the clients
	Refusals      string `json:"refusals"`          // to see other clients' refusals
	Access        string `json:"access"`            // to let a login subscribe; a template for grant.Advice
}
