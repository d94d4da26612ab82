package sockets

const (
	// leastBytes is how much a connection must be sent for its share to mean anything. Pings come to far less.
	leastBytes = 4 << 10
	// mostShare allows for overlapping filters, and for TLS around small messages. Anything more
	// comes from publishers out of sight: a bridge that the broker dials, or brief connections.
	mostShare = 2.5
)

// siteRate is what all connections publish, and the most that one is sent, in bytes a second.
type siteRate struct{ published, mostSent float64 }

func (s *siteRate) add(f flow) {
	s.mostSent = max(s.mostSent, f.sent/f.seconds)
	if !f.consumes() {
		s.published += f.received / f.seconds
	}
}

// consumes reports whether what a connection sends can be taken for acknowledgements.
func (f flow) consumes() bool { return f.sent > 2*f.received }

// shareOf is how much of what is published a consumer is sent, or nil if that cannot be told.
func (s siteRate) shareOf(f flow) *float64 {
	if !f.consumes() || f.sent < leastBytes || s.mostSent > mostShare*s.published {
		return nil
	}
	return new(f.sent / f.seconds / s.published)
}
