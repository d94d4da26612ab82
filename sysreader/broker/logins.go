package broker

import (
	"sync"

	"mqttaudit/internal/model"
)

const (
	// ListBudget is how many rules and holes are gone through to list the logins that the rules name.
	ListBudget = 4_000_000
	// othersBudget is the same for all other logins, which take from it as they come.
	othersBudget = 1_000_000
	// leastBudget is what a login gets however many there are.
	leastBudget = 100
	// maxOthers bounds the memory where clients keep coming with new names.
	maxOthers = 100_000
)

// LoginBudget is each login's part of ListBudget.
func LoginBudget(logins int) int { return max(leastBudget, ListBudget/max(logins, 1)) }

// OtherLogins remembers the rights of the logins that the rules do not name, such as those that only patterns serve.
// The zero value is ready, and it is safe for concurrent use.
type OtherLogins struct {
	mu    sync.Mutex
	known map[model.LoginKey]model.Login
	spent int
}

// Get calls list for a login that is new.
func (o *OtherLogins) Get(key model.LoginKey, list func(budget int) (login model.Login, spent int)) model.Login {
	o.mu.Lock()
	defer o.mu.Unlock()
	if login, known := o.known[key]; known {
		return login
	}
	if o.known == nil || len(o.known) == maxOthers {
		o.known = map[model.LoginKey]model.Login{}
	}
	budget := max(leastBudget, othersBudget-o.spent)
	login, spent := list(budget)
	o.known[key] = login
	o.spent += min(spent, budget)
	return login
}
