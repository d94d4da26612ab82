package infer

// What a TLS record adds to its content.
const (
	tls13       = 22
	tls12GCM    = 29
	tls12ChaCha = 21
	maxRecord   = 16 << 10
)

// The sizes of control packets. An MQTT 5 client may add a reason and an empty list of properties to a PUBACK.
const (
	pingSize       = 2
	ackSize        = 4
	longestAckSize = 6
)

// framing is how a connection's packets are written.
type framing struct {
	record int // what TLS adds to each
	v5     bool
	ack    int // a PUBACK, without the record
}

// largest is the framing that makes the most of a message.
var largest = framing{record: tls12GCM, v5: true, ack: longestAckSize}

// framings lists those that a connection may have, the likeliest first.
func (c *Connection) framings() (all []framing) {
	records := []int{tls13, tls12GCM, tls12ChaCha}
	if !c.TLS {
		records = append([]int{0}, records...)
	}
	for _, record := range records {
		if c.Version != 5 {
			all = append(all, framing{record, false, ackSize})
		}
		if c.Version == 0 || c.Version == 5 {
			all = append(all, framing{record, true, ackSize})
		}
	}
	return all
}

// withLongAcks adds the other ways that a client may write a PUBACK.
func (f framing) withLongAcks() []framing {
	all := []framing{f}
	for f.v5 && f.ack < longestAckSize {
		f.ack++
		all = append(all, f)
	}
	return all
}

func (f framing) pingBytes() int { return pingSize + f.record }
func (f framing) ackBytes() int  { return f.ack + f.record }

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

func (l *load) bytes(as form, record int) int {
	return int(l.packets[as%forms]) + int(l.records)*record
}
