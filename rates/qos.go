package rates

import (
	"encoding/json"
	"math/bits"
)

// QoSSet is the set of QoS levels at which a topic was seen published.
type QoSSet uint8

// Has reports whether the topic was published at this QoS.
func (s QoSSet) Has(qos int) bool { return s&(1<<qos) != 0 }

// Lowest returns the lowest QoS in the set, if there is one.
func (s QoSSet) Lowest() (qos int, known bool) {
	for qos := range 3 {
		if s.Has(qos) {
			return qos, true
		}
	}
	return 0, false
}

// Highest returns the highest QoS in the set, if there is one.
func (s QoSSet) Highest() (qos int, known bool) { return max(bits.Len8(uint8(s))-1, 0), s != 0 }

// MarshalJSON writes the set as a list of QoS levels, or null if none was seen.
func (s QoSSet) MarshalJSON() ([]byte, error) {
	return []byte([...]string{"null", "[0]", "[1]", "[0,1]", "[2]", "[0,2]", "[1,2]", "[0,1,2]"}[s&7]), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *QoSSet) UnmarshalJSON(data []byte) error {
	var levels []uint
	err := json.Unmarshal(data, &levels)
	for _, qos := range levels {
		*s |= 1 << qos & 7
	}
	return err
}
