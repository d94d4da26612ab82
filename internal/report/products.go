package report

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/product"
	"mqttaudit/internal/show"
)

// productsText says who was taken for a stock product, so that nothing is excused out of sight.
func productsText(p *Printer, r *model.Result) {
	var names []string
	clients := map[string][]string{}
	for i := range r.Clients {
		if c := &r.Clients[i]; c.Product != "" && !c.Gone {
			if clients[c.Product] == nil {
				names = append(names, c.Product)
			}
			clients[c.Product] = append(clients[c.Product], c.Name())
		}
	}
	if names == nil {
		return
	}
	var rows [][]string
	for _, name := range names {
		rows = append(rows, []string{name, show.List(clients[name], 4)})
	}
	p.Heading("Stock products")
	p.Table([]string{"looks like", "clients"}, rows)
}

// stockOwner names the product whose own branch a subscription lies in, if that spares it an approval.
func stockOwner(r *model.Result, sub *model.Subscription) string {
	if c := r.Client(sub.Client); sub.Stock && c != nil {
		if p := product.Named(c.Product); p != nil && !p.NeedsOwner {
			return p.Name
		}
	}
	return ""
}
