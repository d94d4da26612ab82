package evidence

import "strings"

// maxAccepted is how many connections may be waiting to log in. Health checks never do, so the list is emptied when full.
const maxAccepted = 50_000

// Accepted states that a connection from an address has reached the listener on a port, and has not yet logged in.
func (s *Source) Accepted(address string, port uint16) {
	s.lock()
	defer s.unlock()
	if s.accepted == nil || len(s.accepted) >= maxAccepted {
		s.accepted = map[string]uint16{}
	}
	s.accepted[strings.Clone(address)] = port
}

// portOf is the port that a client has just logged in on, or zero.
func (s *Source) portOf(c Client) uint16 {
	port, waiting := s.accepted[c.Address]
	if !waiting {
		return c.Port
	}
	delete(s.accepted, c.Address)
	return port
}
