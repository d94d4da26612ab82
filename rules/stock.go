package rules

import (
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/product"
	"mqttaudit/internal/topic"
)

// productOf is the stock product that a client looks like. For any other client it has no habits.
func productOf(c *model.Client) *product.Product {
	if c != nil && c.Product != "" {
		if p := product.Named(c.Product); p != nil {
			return p
		}
	}
	return noProduct
}

var noProduct = new(product.Product)

// perhapsStock returns the product that a client may be, if only its ID says so because its filters are out of sight.
// That excuses nothing, but bytes cannot tell many exact filters from the wildcard that covers them.
func perhapsStock(sub *model.Subscription, c *model.Client) *product.Product {
	if !sub.Inferred || c.Product != "" {
		return nil
	}
	return product.Perhaps(c.ID, topic.Path(sub.Filter))
}

// doubtStock makes a finding no more than a warning, and says how to settle it.
func (p *Pass) doubtStock(f *model.Finding, perhaps *product.Product) {
	f.Severity = model.Warning
	f.Message += ". By its ID it may be " + perhaps.Name + ", for which that is normal"
	f.Advise(do("Disconnect nothing until you have seen its real filters."), stepToSee(p.Coverage.Subscriptions, p.Broker.Advice.Subscriptions))
}

// holdsOnlyItsOwn reports whether a stock product has no wildcard among these beyond its own branch.
func holdsOnlyItsOwn(c *model.Client, subs ...*model.Subscription) bool {
	return productOf(c).Own != nil && !slices.ContainsFunc(subs, func(sub *model.Subscription) bool {
		return topic.HasWildcard(sub.Filter) && !sub.Stock
	})
}

// stockNames is the branches in which the site's stock products set the form of the topics.
func (p *Pass) stockNames() (paths []string) {
	for c := range p.Others() {
		for _, path := range productOf(c).Names {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// stockNeedsAll reports whether a product's own branch is most of the site, or it follows devices into any branch.
func (p *Pass) stockNeedsAll(sub *model.Subscription) bool {
	return sub.Stock && (sub.Share != nil && *sub.Share >= mostMessages || productOf(p.Client(sub.Client)).PerEntity)
}
