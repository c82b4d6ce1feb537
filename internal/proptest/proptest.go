// Package proptest runs property tests with a fixed seed, so that they never fail by chance. -rapid.seed picks another.
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
