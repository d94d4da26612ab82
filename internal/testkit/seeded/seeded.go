// Package seeded makes the property tests that import it repeatable. To explore, pass -rapid.seed=0.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // declares the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
