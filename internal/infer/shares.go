package infer

import "iter"

// maxMembers is the largest share group that is looked for.
const maxMembers = 8

// tryShares looks for a filter of which the connection gets every so many messages.
func (s *search) tryShares() {
	var found []part
	for p := range s.shares() {
		for _, f := range s.variants([]part{p}) {
			if loss := s.lossWith(s.rest(fit{framing: f.framing}), f.framing, f.parts[0]); loss < s.bound {
				s.bound, found = loss, f.parts
			}
		}
		if s.done() {
			break
		}
	}
	if found != nil {
		s.try(found)
	}
}

// shares yields the members of share groups that have about the connection's bytes.
func (s *search) shares() iter.Seq[part] {
	return func(yield func(part) bool) {
		for members := 2; members <= maxMembers; members++ {
			for _, c := range s.candidates {
				all := members * s.total()
				near := s.size(c, s.widest, true) > all-all/5 && s.size(c, s.framings[0], false) < all+all/4 && s.keepsPace(c, members)
				for turn := 0; turn < members && near; turn++ {
					if !yield(part{candidate: s.turns(c, members, turn), whole: c, members: members}) {
						return
					}
				}
			}
		}
	}
}

// keepsPace reports whether the counter mostly rises when a member must have had a turn, and rests when none can have.
func (s *search) keepsPace(c *candidate, members int) bool {
	off, most := 0, s.widest.control().most
	for k, l := range s.row(c) {
		rose := s.steps[k] > most
		if rose && l.records == 0 || !rose && int(l.records) >= members {
			off++
		}
		if off > len(s.steps)/20+2 {
			return false
		}
	}
	return true
}

// turns is one member's messages.
func (s *search) turns(c *candidate, members, turn int) *candidate {
	all := s.messagesOf(c)
	own := &candidate{topics: c.topics, messages: make([]int32, 0, len(all)/members+1)}
	for i := turn; i < len(all); i += members {
		own.messages = append(own.messages, all[i])
	}
	own.total, own.usual = totalOf(s.rowOf(own)), c.usual
	s.work += 16*len(own.messages) + 8*len(own.row)
	return own
}
