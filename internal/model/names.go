package model

import "cmp"

// nameAddresses joins each connection that is known only by its address to the
// client that last had that address.
func (m *merger) nameAddresses() {
	owners, gone := map[string]*session{}, map[string]bool{}
	for _, src := range m.sources {
		for _, ses := range src.sessions {
			if ses.ID == "" {
				owners[ses.Address], gone[ses.Address] = nil, ses.Gone
			}
		}
	}
	m.names = map[string]string{}
	for i := 0; i < len(m.sources) && len(owners) > 0; i++ {
		for _, ses := range m.sources[i].sessions {
			address := CanonicalAddress(ses.Address)
			if last, wanted := owners[address]; wanted && ses.ID != "" && (last == nil || ses.at.After(last.at)) {
				owners[address], m.names[address] = ses, ses.ID
			}
			for _, former := range ses.former {
				if address = CanonicalAddress(former); gone[address] && owners[address] == nil {
					m.names[address] = ses.ID
				}
			}
		}
	}
}

func (m *merger) name(idOrAddress string) string { return cmp.Or(m.names[idOrAddress], idOrAddress) }
