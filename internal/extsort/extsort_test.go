package extsort

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"logmill/internal/proptest"
)

func TestScanYieldsItsRangeInOrder(t *testing.T) {
	spills := 0
	proptest.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		newKey := func() string { // with long common prefixes, and zeros that look like padding
			key := strings.Repeat("prefix", random.IntN(4))
			for range random.IntN(6) {
				key += []string{"\x00", "\x01", "a", "\xff"}[random.IntN(4)]
			}
			return key
		}
		var keys []string
		var runs Runs
		for range rapid.IntRange(1, 3).Draw(t, "sorters") {
			sorter := New(rapid.SampledFrom([]int{1 << 10, 600 << 10, 1 << 30}).Draw(t, "limit"))
			defer sorter.Close()
			for range rapid.SampledFrom([]int{0, 3, 200, 3000}).Draw(t, "pairs") {
				keys = append(keys, newKey())
				if key := keys[len(keys)-1]; sorter.Add([]byte(key), []byte(strings.Repeat(key, 20))) != nil {
					t.Fatal("could not add")
				}
			}
			spills += sorter.Spills()
			runs = append(runs, sorter.Finish()...)
		}
		slices.Sort(keys)
		from, to := []byte(newKey()), []byte(newKey()+"\x00")
		if rapid.Bool().Draw(t, "all") {
			from, to = nil, nil
		}
		want := slices.DeleteFunc(keys, func(key string) bool { return key < string(from) || to != nil && key >= string(to) })
		var got []string
		for pairs := runs.Scan(from, to); ; {
			key, value, err := pairs.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if got = append(got, string(key)); err != nil || string(value) != strings.Repeat(string(key), 20) {
				t.Fatalf("%q has the value %q (%v)", key, value, err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %d keys, want %d, or their order differs", len(got), len(want))
		}
	})
	if spills == 0 {
		t.Error("nothing was ever spilled")
	}
}
