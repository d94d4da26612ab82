package flow

import "mqttaudit/internal/show"

// Title is a node's name, or words for one that has none.
func (n Node) Title() string {
	switch {
	case n.Kind == Unknown:
		return "not known"
	case n.Kind == Rest && n.Clients == 0:
		return "other topics"
	case n.Kind == Rest:
		return show.Plural(n.Clients, "other client")
	}
	return n.Name
}

// RateWords is empty if nothing is known of the rate.
func (n Node) RateWords() string {
	switch {
	case !n.Unmeasured:
		return show.Rate(n.Rate)
	case n.Rate > 0:
		return "≥" + show.Rate(n.Rate)
	}
	return ""
}

// Caveats is what the picture does not show, in sentences.
func (p *Picture) Caveats() (list []string) {
	if !p.Measured {
		list = append(list, "No traffic was measured, so the lines show only who holds which branch.")
	}
	if p.Measured && len(p.Branches) > 1 {
		list = append(list, "Rates are estimates. A filter is drawn to every branch that it could match.")
	}
	if !p.Whole {
		list = append(list, "Not every subscription is in sight, so there may be more subscribers.")
	}
	if p.Quiet > 0 {
		list = append(list, "Left out: "+show.Plural(p.Quiet, "subscriber")+" of topics with no measured traffic.")
	}
	return list
}
