package broker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestOtherLoginsShareOneBudgetAndAreListedOnce(t *testing.T) {
	var others OtherLogins
	var budgets []int
	for _, name := range []string{"a", "a", "b", "c", "a"} {
		login := others.Get(model.LoginKey{Username: name}, func(budget int) (model.Login, int) {
			budgets = append(budgets, budget)
			return model.Login{Username: name}, 600_000
		})
		require.Equal(t, name, login.Username)
	}
	require.Equal(t, []int{1_000_000, 400_000, 100}, budgets)
}
