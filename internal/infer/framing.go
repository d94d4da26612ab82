package infer

// What a TLS record adds to its content.
const (
	tls13       = 22
	tls12GCM    = 29
	tls12ChaCha = 21
	// maxGathered is the most records of several messages between two readings.
	maxGathered = 4
	maxRecord   = 16 << 10
)

// The sizes of control packets. An MQTT 5 client may add a reason and an empty list of properties to a PUBACK.
const (
	pingSize           = 2
	ackSize            = 4
	longestAckSize     = 6
	subscriptionIDSize = 2 // of one below 128
)

// framing is how a connection's packets are written.
type framing struct {
	tls   int // what a TLS record adds
	added int // to each message: as a rule, one record
	v5    bool
	ack   int // a PUBACK, without the record
	qos2  bool
}

// largest is the usual framing that makes the most of a message.
var largest = framing{tls: tls12GCM, added: tls12GCM, v5: true, ack: longestAckSize}

// framings lists the usual ones that a connection may have.
func (c *Connection) framings() (all []framing) {
	records := []int{tls13, tls12GCM, tls12ChaCha}
	if !c.TLS {
		records = append([]int{0}, records...)
	}
	for _, record := range records {
		f := framing{tls: record, added: record, ack: ackSize}
		if c.Version != 5 {
			all = append(all, f)
		}
		if f.v5 = true; c.Version == 0 || c.Version == 5 {
			all = append(all, f)
		}
	}
	return all
}

// atQoS2 adds a PUBREL to each message.
func (f framing) atQoS2() framing {
	f.added += ackSize + f.tls
	f.qos2 = true
	return f
}

// brokerStyles lists the rarer ways in which a broker may write messages.
func brokerStyles(f framing) []framing {
	all := []framing{f.atQoS2()}
	if f.v5 {
		f.added += subscriptionIDSize
		all = append(all, f)
	}
	return all
}

// clientStyles lists the rarer ways in which a client may: MQTT.js puts all that it
// publishes at once in one record, and Paho for Go writes each piece of a packet by itself.
func clientStyles(f framing) []framing {
	all := []framing{f.atQoS2()}
	for _, records := range []int{0, 3, 4} {
		if f.added = records * f.tls; f.tls > 0 {
			all = append(all, f)
		}
	}
	return all
}

// usual is the framing of the other direction.
func (f framing) usual() framing { return framing{tls: f.tls, added: f.tls, v5: f.v5, ack: ackSize} }

// withLongAcks adds the other ways that a client may write a PUBACK.
func (f framing) withLongAcks() []framing {
	all := []framing{f}
	for f.v5 && f.ack < longestAckSize {
		f.ack++
		all = append(all, f)
	}
	return all
}

func (f framing) pingBytes() int { return pingSize + f.tls }
func (f framing) ackBytes() int  { return f.ack + f.tls }

func (f framing) qos(aboveZero bool) int {
	switch {
	case f.qos2:
		return 2
	case aboveZero:
		return 1
	}
	return 0
}

// identifies reports whether each message carries a subscription identifier.
func (f framing) identifies() bool { return f.added == f.tls+subscriptionIDSize }

// gathers reports whether a record holds any number of messages.
func (f framing) gathers() bool { return f.added < f.tls }

// controls lists what may come between two readings besides messages, the least first.
func (f framing) controls() []int {
	if !f.gathers() {
		return []int{0, f.pingBytes(), f.ackBytes()}
	}
	all := []int{0}
	for records := 1; records <= maxGathered; records++ {
		all = append(all, records*f.tls, records*f.tls+pingSize)
	}
	return all
}

// control is the bytes between two readings that are no part of a message.
type control struct {
	ping, most int
	record     int // of gathered messages; 0 if each has its own
}

func (f framing) control() control {
	if f.gathers() {
		return control{ping: f.pingBytes(), most: maxGathered*f.tls + pingSize, record: f.tls}
	}
	return control{ping: f.pingBytes(), most: f.pingBytes()}
}

// is reports whether some bytes are a ping, or the records of gathered messages.
func (c control) is(n int) bool {
	return n == c.ping || c.record > 0 && n > 0 && n <= c.most && (n%c.record == 0 || n%c.record == pingSize)
}

// form is one of the four packets that a message can become.
type form uint8

const (
	asV5 form = 1 << iota
	asQoS1
	forms = 4
)

func (f framing) form(qos1 bool) (to form) {
	if f.v5 {
		to |= asV5
	}
	if qos1 {
		to |= asQoS1
	}
	return to
}

// packet is a message's size in a form. No subscription raises a message's QoS.
func (t *Trace) packet(m message, as form) int {
	n := int(m.body)
	if as&asV5 != 0 {
		n += int(m.properties)
	}
	if as&asQoS1 != 0 && t.qos[m.topic] != atQoS0 {
		n += 2
	}
	return 1 + varintLen(n) + n
}

func records(packet int) int { return (packet + maxRecord - 1) / maxRecord }

// load is the size of some messages, in every form.
type load struct {
	packets [forms]int32
	records int32
}

func (t *Trace) load(m message) (l load) {
	for as := range form(forms) {
		l.packets[as] = int32(t.packet(m, as))
	}
	l.records = int32(records(int(l.packets[0])))
	return l
}

func (l *load) add(other *load, times int32) {
	for as := range l.packets {
		l.packets[as] += times * other.packets[as]
	}
	l.records += times * other.records
}

func totalOf(row []load) (total load) {
	for k := range row {
		total.add(&row[k], 1)
	}
	return total
}

func (l *load) bytes(as form, added int) int {
	return int(l.packets[as%forms]) + int(l.records)*added
}
