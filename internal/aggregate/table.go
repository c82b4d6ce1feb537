package aggregate

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"logmill/internal/value"
)

const (
	chunkBits  = 18 // groups are packed into chunks of this size, at multiples of 8
	offsetBits = chunkBits - 3
	firstSlots = 1 << 10
	// batchSize events are looked up together, so that their cache misses overlap.
	batchSize = 64
	// MaxSize is the Size at which a Table must be drained, because slots have 32 bits to point with.
	MaxSize = 16 << 30
)

// A Table is a hash table of groups that, sketches apart, holds no pointers for the collector to follow.
//
// A group is its states (8 bytes each), its key's length (4 bytes) and its key.
// A slot is the high half of the key's hash, then the group's place; zero is free.
type Table struct {
	ops    []Op
	seed   maphash.Seed
	slots  []uint64
	chunks [][]byte // the first is empty, so that no place is zero
	// The state of an Op that needs a Sketch is its number here.
	sketches backlog
	groups   int
	size     int

	// Key is where the caller appends an event's key before calling Add.
	Key     []byte
	keyEnds []int
	values  []int64
	touched byte // keeps the compiler from dropping the loads that warm the cache
}

// NewTable returns an empty Table whose groups have a state for each op.
func NewTable(ops []Op) *Table {
	return &Table{ops: ops, seed: maphash.MakeSeed(), slots: make([]uint64, firstSlots), chunks: [][]byte{nil}}
}

// Size returns the bytes that the groups take, with room for the slots to grow.
func (t *Table) Size() int { return t.size + 32*t.groups + t.sketches.bytes() }

// Add merges an event's values into the group of the key that was appended to Key.
// The work may be put off, and its error with it, until a later Add or Drain.
func (t *Table) Add(values []int64) error {
	t.keyEnds = append(t.keyEnds, len(t.Key))
	t.values = append(t.values, values...)
	if len(t.keyEnds) < batchSize && len(t.Key) < 1<<chunkBits {
		return nil
	}
	return t.mergeBatch()
}

func (t *Table) mergeBatch() error {
	if 2*(t.groups+batchSize) > len(t.slots) {
		t.grow()
	}
	var hashes, found [batchSize]uint64
	start, shift := 0, t.shift()
	for i, end := range t.keyEnds {
		hashes[i], start = maphash.Bytes(t.seed, t.Key[start:end]), end
	}
	for i := range t.keyEnds {
		found[i] = t.slots[hashes[i]>>shift]
	}
	for _, slot := range found[:len(t.keyEnds)] {
		if slot != 0 {
			group := t.group(slot)
			t.touched += group[0] + group[min(64, len(group)-1)]
		}
	}
	start = 0
	values := t.values
	for i, end := range t.keyEnds {
		group := t.find(t.Key[start:end], hashes[i], shift)
		for m, op := range t.ops {
			state := int64(binary.LittleEndian.Uint64(group[8*m:]))
			if op > Max {
				if values[m] != value.Missing {
					t.sketches.add(state, values[m])
				}
				continue
			}
			state, ok := op.Merge(state, values[m])
			if !ok {
				return &OverflowError{Op: m}
			}
			binary.LittleEndian.PutUint64(group[8*m:], uint64(state))
		}
		start, values = end, values[len(t.ops):]
	}
	t.Key, t.keyEnds, t.values = t.Key[:0], t.keyEnds[:0], t.values[:0]
	return nil
}

// shift turns a hash, or a slot, into the index at which its search starts.
func (t *Table) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots)))+1) & 63 }

func (t *Table) group(slot uint64) []byte {
	return t.chunks[uint32(slot)>>offsetBits][slot&(1<<offsetBits-1)*8:]
}

func (t *Table) keyOf(group []byte) []byte {
	at := 8 * len(t.ops)
	return group[at+4:][:binary.LittleEndian.Uint32(group[at:])]
}

func (t *Table) groupSize(key []byte) int { return (8*len(t.ops) + 4 + len(key) + 7) &^ 7 }

// find returns the group of a key, adding an empty one if there is none.
func (t *Table) find(key []byte, hash uint64, shift uint) []byte {
	for i, mask := hash>>shift, uint64(len(t.slots)-1); ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot == 0 {
			t.slots[i] = hash>>32<<32 | t.insert(key)
			return t.group(t.slots[i])
		}
		if slot>>32 == hash>>32 {
			if group := t.group(slot); bytes.Equal(t.keyOf(group), key) {
				return group
			}
		}
	}
}

// insert stores an empty group and returns its place.
func (t *Table) insert(key []byte) uint64 {
	size, last := t.groupSize(key), len(t.chunks)-1
	if len(t.chunks[last])+size > min(cap(t.chunks[last]), 1<<chunkBits) {
		t.chunks, last = append(t.chunks, make([]byte, 0, max(size, 1<<chunkBits))), last+1
		t.size += cap(t.chunks[last])
	}
	chunk := t.chunks[last]
	offset := len(chunk)
	for _, op := range t.ops {
		state := op.Empty()
		if op > Max {
			state = int64(t.sketches.open(op))
		}
		chunk = binary.LittleEndian.AppendUint64(chunk, uint64(state))
	}
	chunk = append(binary.LittleEndian.AppendUint32(chunk, uint32(len(key))), key...)
	t.chunks[last] = chunk[:offset+size]
	t.groups++
	return uint64(last<<offsetBits | offset/8)
}

func newSlots(n int) []uint64 {
	slots := make([]uint64, n)
	clear(slots) // a fresh page that is read before it is written faults twice
	return slots
}

func (t *Table) grow() {
	old := t.slots
	t.slots = newSlots(2 * len(old))
	shift, mask := t.shift(), uint64(len(t.slots)-1)
	for _, slot := range old {
		if slot != 0 {
			i := slot >> shift
			for t.slots[i] != 0 {
				i = (i + 1) & mask
			}
			t.slots[i] = slot
		}
	}
}

// Drain passes every group to emit, in the order of first appearance, and empties the Table.
func (t *Table) Drain(emit func(key []byte, states []State) error) error {
	if err := t.mergeBatch(); err != nil {
		return err
	}
	t.sketches.order()
	states := make([]State, len(t.ops))
	for i, chunk := range t.chunks {
		for rest := chunk; len(rest) > 0; {
			for m, op := range t.ops {
				if states[m].Number = int64(binary.LittleEndian.Uint64(rest[8*m:])); op > Max {
					states[m].Sketch = t.sketches.settle(int(states[m].Number))
				}
			}
			key := t.keyOf(rest)
			if err := emit(key, states); err != nil {
				return err
			}
			rest = rest[t.groupSize(key):]
		}
		t.chunks[i] = nil // what emit keeps can take its place
	}
	t.slots, t.chunks, t.sketches, t.groups, t.size = make([]uint64, firstSlots), [][]byte{nil}, backlog{}, 0, 0
	return nil
}
