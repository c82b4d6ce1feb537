// Package partitioner decides where a row goes: to which database shard, and through which Hadoop reducer.
// An application can import it to find the shard that holds a key.
package partitioner

import (
	"bytes"
	"cmp"
	"errors"
	"sort"
	"strconv"
)

// A Key is the value that a shard function places.
type Key struct {
	// Text is the key as it stands in the table: numbers in decimal, times as 2026-12-01 09:00:00.
	Text []byte
	// Int is its value, if the column holds integers.
	Int   int64
	IsInt bool
}

// Compare orders keys as k's column does.
func (k Key) Compare(other Key) int {
	if k.IsInt {
		return cmp.Compare(k.Int, other.Int)
	}
	return bytes.Compare(k.Text, other.Text)
}

// TextKey returns the Key of a text column.
func TextKey(text string) Key { return Key{Text: []byte(text)} }

// IntKey returns the Key of an integer column.
func IntKey(n int64) Key { return Key{Text: strconv.AppendInt(nil, n, 10), Int: n, IsInt: true} }

// A Function places keys as an application does. The key is hashed, the number is narrowed, and what is left is placed.
type Function struct {
	Hash Hash
	// Divide, Shift and Mask narrow the number, in that order, where they are not 0.
	Divide int64
	Shift  int
	Mask   int64
	// Placement brings the number down to a shard or, if Slots is not 0, to one of that many slots.
	Placement Placement
	Slots     int
	// Ranges, if there are any, give the shard for the number or slot. They are in order, and do not overlap.
	// Without them, slots are dealt out in equal runs.
	Ranges []Range
	// Default, if set, takes the keys that nothing else places.
	Default *int
}

// A Range is the keys from From up to To. Keys that are hashed, or are integers, compare by Int, and others by Text.
// An end that is nil is open.
type Range struct {
	From, To *Key
	Shard    int
}

// Two common functions.
var (
	// CRC32 is MySQL's CRC32(key) % n.
	CRC32 = Function{Hash: HashCRC32, Placement: Floor}
	// Modulo is the remainder of an integer key, by floor: -7 goes to shard 3 of 10.
	Modulo = Function{Placement: Floor}
)

// ErrUnplaced reports a key that a Function has no shard for.
var ErrUnplaced = errors.New("the shard function has no shard for it")

// Place returns the shard of a key, among n that are numbered from 0.
func (f *Function) Place(key Key, n int) (int, error) {
	buckets := int64(cmp.Or(f.Slots, n))
	number := f.Hash.of(key, buckets)
	if f.Divide != 0 {
		number /= f.Divide
	}
	if number >>= f.Shift; f.Mask != 0 {
		number &= f.Mask
	}
	if f.Placement != "" {
		number = f.Placement.of(number, buckets)
	}
	switch {
	case f.Placement != "" && number < 0:
	case f.Ranges != nil:
		if f.Hash != HashNone || f.Placement != "" || key.IsInt {
			key = Key{Int: number, IsInt: true}
		}
		number = f.search(key)
	case f.Slots != 0:
		number = number * int64(n) / buckets
	}
	if number >= 0 && number < int64(n) {
		return int(number), nil
	} else if f.Default != nil {
		return *f.Default, nil
	}
	return 0, ErrUnplaced
}

func (f *Function) search(key Key) int64 {
	i := sort.Search(len(f.Ranges), func(i int) bool { return f.Ranges[i].To == nil || key.Compare(*f.Ranges[i].To) < 0 })
	if i == len(f.Ranges) || f.Ranges[i].From != nil && key.Compare(*f.Ranges[i].From) < 0 {
		return -1
	}
	return int64(f.Ranges[i].Shard)
}
