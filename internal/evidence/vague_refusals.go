package evidence

import (
	"maps"

	"mqttaudit/internal/model"
)

// dropVagueTwins leaves out a refusal that lacks its client or its filter, if those that have both can account for it.
func dropVagueTwins(all map[key]*model.SubscribeRefusal) {
	type total struct {
		count  int
		latest instant
	}
	// The totals are by client, by filter and by neither; what a key leaves out is empty.
	totals := map[key]total{}
	for _, ref := range all {
		if known := knownOf(ref); known.client != "" && known.filter != "" {
			for _, k := range []key{{known.client, ""}, {"", known.filter}, {}} {
				totals[k] = total{totals[k].count + ref.Count, max(totals[k].latest, instantOf(ref.At))}
			}
		}
	}
	maps.DeleteFunc(all, func(_ key, ref *model.SubscribeRefusal) bool {
		t := totals[knownOf(ref)]
		return t.count >= ref.Count && t.latest.sub(instantOf(ref.At)).Abs() <= clockSlack
	})
}

func knownOf(ref *model.SubscribeRefusal) (known key) {
	if !ref.Nameless {
		known.client = ref.Client
	}
	if ref.Filter != model.FilterNotLogged {
		known.filter = ref.Filter
	}
	return known
}
