package access

// Dialect is one broker's way of reading an ACL file. It is empty for a broker that has no such file.
type Dialect string

// The dialects.
const (
	Mosquitto Dialect = "mosquitto"
	FlashMQ   Dialect = "flashmq"
)

// Parse reads a file of rules as a broker of this dialect does.
func (d Dialect) Parse(name string, data []byte) (*Rules, error) {
	if d == FlashMQ {
		return ParseFlashMQ(name, data)
	}
	return Parse(name, data)
}

// Dialect is empty unless the rules were read in another way than Mosquitto's.
func (r *Rules) Dialect() Dialect { return r.dialect }
