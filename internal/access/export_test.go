package access

// The tests on real Mosquitto are in a package of their own, as brokertest imports this one.

const Password = password

var (
	NewDice           = newDice
	MustParse         = parse
	RequireOnlyOpened = requireOnlyOpened
	SomeRoots         = someRoots
)

func (c *Client) Barred() bool { return c.barred != "" }
