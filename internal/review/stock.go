package review

import (
	"mqttaudit/internal/product"
	"mqttaudit/internal/topic"
)

// markStock names the product in whose own branch a wildcard lies, where that spares it an approval.
func markStock(entries []*entry) {
	telling := map[string][]string{}
	for _, e := range entries {
		if product.Telling(e.Filter) {
			telling[e.Client] = append(telling[e.Client], e.Filter)
		}
	}
	products := map[string]*product.Product{}
	for id, filters := range telling {
		products[id] = product.Of(product.Client{ID: id, Holds: filters})
	}
	for _, e := range entries {
		if p := products[e.Client]; p != nil && !p.NeedsOwner && p.Owns(topic.Path(e.Filter)) {
			e.line.Product = p.Name
		}
	}
}
