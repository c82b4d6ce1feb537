package lookup

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"logmill/internal/events"
	"logmill/internal/proptest"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// build makes a snapshot of text fields, of which the last is the value, and returns a function that finds one.
func build(t *testing.T, spec Spec, memory int64, rows string) (func(key string) string, error) {
	dir := t.TempDir()
	spec.Path, spec.Zone, spec.Values, spec.Format = filepath.Join(dir, "rows"), time.UTC, []int{len(spec.Key)}, &events.Format{Kind: events.CSV}
	for i := range len(spec.Key) + 1 {
		spec.Format.Declared = append(spec.Format.Declared, events.Field{Name: fmt.Sprint("f", i)})
	}
	b, name := NewBuilder(&spec), filepath.Join(dir, "snapshot")
	defer b.Close()
	file, err := os.Create(name)
	if err := cmp.Or(err, os.WriteFile(spec.Path, []byte(rows), 0o666),
		b.AddFiles(t.Context(), storage.New(t.Context()), []storage.File{{Path: spec.Path, Size: int64(len(rows))}}), b.Write(file), file.Close()); err != nil {
		return nil, err
	}
	table, err := Open(name, memory)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = table.Close() })
	finder := table.Finder()
	return func(key string) string {
		row, err := finder.Find([]byte(key))
		if err != nil {
			t.Error(err)
		}
		return string(value.Row(row).Text(0))
	}, nil
}

func TestEveryKeyIsFoundInMemoryAndOnDisk(t *testing.T) {
	for _, count := range []int{0, 1, 5000} {
		var rows strings.Builder
		for n := range count {
			fmt.Fprintf(&rows, "k%d,%s\n", n, strings.Repeat("v", 1+n%300))
		}
		for _, memory := range []int64{0, 1 << 30} {
			find, err := build(t, Spec{Key: []int{0}}, memory, rows.String())
			if err != nil {
				t.Fatal(err)
			}
			for n := range count + 10 {
				if got := len(find(fmt.Sprint("k", n))); got != 1+n%300 && n < count || got > 0 && n >= count {
					t.Fatalf("of %d rows, key %d has %d bytes", count, n, got)
				}
			}
		}
	}
}

func TestDuplicates(t *testing.T) {
	const rows = "a,1\nb,2\nb,2\na,3\n,4\n,5\n"
	for rule, want := range map[Rule]string{First: "1", Last: "3"} {
		if find, err := build(t, Spec{Key: []int{0}, Duplicates: rule}, 0, rows); err != nil || find("a") != want || find("b") != "2" {
			t.Errorf("%s does not give %s (%v)", rule, want, err)
		}
	}
	for rows, want := range map[string]string{rows: "row 4 has the key of", "a,1\nb,2,3\n": "row 2: it has 3 fields"} {
		if _, err := build(t, Spec{Key: []int{0}, Duplicates: Refuse}, 0, rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheNarrowestRangeWins(t *testing.T) {
	outer := t
	proptest.Check(t, func(t *rapid.T) {
		rows := "::/0,any\n2001:db8::/32,six\n"
		var networks []netip.Prefix
		for range rapid.IntRange(0, 30).Draw(t, "networks") {
			network, _ := netip.AddrFrom4([4]byte{255, 255, 255, rapid.Byte().Draw(t, "last")}).Prefix(rapid.IntRange(24, 32).Draw(t, "bits"))
			networks, rows = append(networks, network), rows+fmt.Sprintf("%s,%[1]s\n", network)
		}
		find, err := build(outer, Spec{Key: []int{0}, Ranged: true, Duplicates: Refuse}, 0, rows)
		if err != nil || find("2001:db8::1") != "six" || find("ffff::1") != "any" || find("a.example") != "" {
			t.Fatal(err)
		}
		for last := range 256 {
			address, want, bits := netip.AddrFrom4([4]byte{255, 255, 255, byte(last)}), "any", 0
			for _, network := range networks {
				if network.Contains(address) && network.Bits() > bits {
					want, bits = network.String(), network.Bits()
				}
			}
			if got := find(address.String()); got != want {
				t.Fatalf("%s is in %s, want %s", address, got, want)
			}
		}
	})
	pairs := Spec{Key: []int{0, 1}, Ranged: true}
	if find, err := build(t, pairs, 0, "10.0.0.5,10.0.0.9,a\n"); err != nil || find("10.0.0.4")+find("10.0.0.9")+find("10.0.0.10") != "a" {
		t.Error("a range does not hold just its own addresses", err)
	}
	if _, err := build(t, pairs, 0, "10.0.0.5,10.0.0.9,a\n10.0.0.9,10.0.0.11,b\n"); err == nil || !strings.Contains(err.Error(), "overlaps") {
		t.Errorf("ranges that overlap give %v", err)
	}
}
