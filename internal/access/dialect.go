package access

// Dialect is one broker's way of reading an ACL file. It is empty for a broker that has no such file.
type Dialect string

// The dialects.
const (
	Mosquitto Dialect = "mosquitto"
	FlashMQ   Dialect = "flashmq"
)
