package rates

const digitBits = 16

// column is a count for each topic of a chunk, in as many 16-bit digits as the
// largest needs, the lowest first. Where topics are many, their counts are small.
type column []*[chunkSize]uint16

func (c column) at(i int) (n uint64) {
	for place := len(c) - 1; place >= 0; place-- {
		n = n<<digitBits | uint64(c[place][i&chunkMask])
	}
	return n
}

// digits is for a place that the column has, or the next.
func (c *column) digits(place int) *[chunkSize]uint16 {
	if place == len(*c) {
		*c = append(*c, new([chunkSize]uint16))
	}
	return (*c)[place]
}

func (c *column) add(i int, n uint64) {
	for place := 0; n > 0; place++ {
		digit := &c.digits(place)[i&chunkMask]
		n += uint64(*digit)
		*digit = uint16(n)
		n >>= digitBits
	}
}

func (c *column) addColumn(o column) {
	for place, digits := range o {
		into := c.digits(place)
		for i, digit := range digits {
			into[i] += digit
			if into[i] < digit { // carry
				c.add(i, 1<<((place+1)*digitBits))
			}
		}
	}
}

// reset sets every count to zero, and keeps the room for one digit.
func (c *column) reset() {
	if len(*c) > 0 {
		clear((*c)[0][:])
		clear((*c)[1:])
		*c = (*c)[:1]
	}
}

func (c column) clone() column {
	own := make(column, len(c))
	for place, digits := range c {
		own[place] = new(*digits)
	}
	return own
}
