package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"logmill/internal/value"
)

func TestTableAgreesWithAMap(t *testing.T) {
	ops, random := []Op{Sum, Min, Max}, rand.New(rand.NewPCG(1, 2))
	table := NewTable(ops)
	for _, keys := range []int{3, 50_000, 100} { // one Table serves again after each Drain
		want := map[string][3]int64{}
		for range 100_000 {
			id, n := random.IntN(keys), random.Int64N(2000)-1000
			key := fmt.Sprint(id)
			if id == 40_000 {
				key = strings.Repeat("wider than a chunk", 20_000)
			}
			states, seen := want[key]
			switch {
			case id%7 == 0:
				n, states = value.Missing, [3]int64{0, value.Missing, value.Missing}
			case seen:
				states = [3]int64{states[0] + n, min(states[1], n), max(states[2], n)}
			default:
				states = [3]int64{n, n, n}
			}
			want[key], table.Key = states, append(table.Key, key...)
			if err := table.Add([]int64{n, n, n}); err != nil {
				t.Fatal(err)
			}
		}
		got, emitted := map[string][3]int64{}, 0
		err := table.Drain(func(key []byte, states []State) error {
			got[string(key)] = [3]int64{states[0].Number, states[1].Number, states[2].Number}
			emitted++
			return nil
		})
		if err != nil || emitted != len(want) || !maps.Equal(got, want) || table.Size() != 0 {
			t.Fatalf("%d groups of %d came out, or their states differ (%v)", emitted, len(want), err)
		}
	}
}

func TestCodec(t *testing.T) {
	codec, states := NewCodec(), []State{{Number: 1}, {Number: value.Missing}}
	encoded, err := codec.Encode([]State{{Number: 300}, {Number: -2}})
	if want := []byte{0x92, 0xcd, 0x01, 0x2c, 0xfe}; err != nil || !bytes.Equal(encoded, want) {
		t.Fatalf("got %x (%v), want the MessagePack %x", encoded, err, want)
	}
	if err := codec.Merge(states, []Op{Sum, Min}, encoded); err != nil || states[0].Number != 301 || states[1].Number != -2 {
		t.Errorf("merged into %v (%v)", states, err)
	}
	if codec.Merge(states, []Op{Sum, Min}, encoded[:3]) == nil || codec.Merge(states, []Op{Sum}, encoded) == nil {
		t.Error("a value of the wrong length was taken")
	}
	states[0].Number = math.MaxInt64
	if _, ok := errors.AsType[*OverflowError](codec.Merge(states, []Op{Sum, Min}, encoded)); !ok {
		t.Error("an overflow went unnoticed")
	}
}
