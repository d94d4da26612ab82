package history

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"mqttaudit/internal/review"
)

// pack writes an hour's traffic by subscription ID. A row for each would make a
// year of 1,000 wildcards nine million rows; this takes about seven bytes each.
//
// An entry is four varints: the ID less the one before; the hour's milliseconds
// less its own (signed); its messages; and twice its peak, plus 1 for a lower bound.
func pack(seconds float64, traffic map[int64]review.Traffic) []byte {
	data := []byte{} // not nil, which would be NULL
	var last int64
	for _, id := range slices.Sorted(maps.Keys(traffic)) {
		t := traffic[id]
		peak := uint64(math.Round(t.Peak)) << 1
		if t.AtLeast {
			peak++
		}
		data = binary.AppendUvarint(data, uint64(id-last))
		data = binary.AppendVarint(data, milliseconds(seconds)-milliseconds(t.Seconds))
		data = binary.AppendUvarint(data, uint64(math.Round(t.Messages)))
		data = binary.AppendUvarint(data, peak)
		last = id
	}
	return data
}

func milliseconds(seconds float64) int64 { return int64(math.Round(max(seconds, 0) * 1000)) }

// unpack reads what pack wrote.
func unpack(seconds float64, data []byte, use func(id int64, t review.Traffic)) error {
	var id int64
	for len(data) > 0 {
		var fields [4]uint64
		for i := range fields {
			value, n := binary.Uvarint(data)
			if n <= 0 {
				return errors.New("an hour's traffic is damaged")
			}
			fields[i] = value
			data = data[n:]
		}
		id += int64(fields[0])
		unobserved := int64(fields[1]>>1) ^ -int64(fields[1]&1) // zigzag
		use(id, review.Traffic{
			Seconds:  float64(milliseconds(seconds)-unobserved) / 1000,
			Messages: float64(fields[2]),
			Peak:     float64(fields[3] >> 1),
			AtLeast:  fields[3]&1 == 1,
		})
	}
	return nil
}
