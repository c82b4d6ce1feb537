package aggregate

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/axiomhq/hyperloglog"
)

const (
	// ExactSet is the most values that are counted exactly. Their hashes take as much room as the registers that replace them.
	ExactSet     = 2048
	registerSize = 1 << 14
)

// The first byte of a stored Sketch says which form it has.
const (
	exactForm     = 0
	estimatedForm = 1
)

// A set counts distinct hashes: exactly, and then with a HyperLogLog.
type set struct {
	// slots is an open hash table, in which 0 is free.
	slots     []uint64
	count     int
	registers *hyperloglog.Sketch
}

func (s *set) Add(values []int64) (grown int) {
	before := len(s.slots)
	s.reserve(min(s.count+len(values), ExactSet+1))
	grown = 8 * (len(s.slots) - before)
	for _, v := range values {
		if hash := max(uint64(v), 1); s.registers != nil {
			s.registers.InsertHash(hash)
		} else if s.insert(hash); s.count > ExactSet {
			s.estimate()
		}
	}
	return grown
}

func (s *set) reserve(count int) {
	if old := s.slots; s.registers == nil && 4*count > 3*len(old) {
		s.slots, s.count = newSlots(1<<bits.Len(uint(count*4/3))), 0
		for _, kept := range old {
			if kept != 0 {
				s.insert(kept)
			}
		}
	}
}

func (s *set) insert(hash uint64) {
	for i, mask := hash, uint64(len(s.slots)-1); s.slots[i&mask] != hash; i++ {
		if s.slots[i&mask] == 0 {
			s.slots[i&mask], s.count = hash, s.count+1
			return
		}
	}
}

func (s *set) estimate() {
	s.registers = hyperloglog.NewNoSparse()
	for _, hash := range s.slots {
		if hash != 0 {
			s.registers.InsertHash(hash)
		}
	}
	s.slots = nil
}

func (s *set) size() int64 {
	if s.registers != nil {
		return max(int64(s.registers.Estimate()), ExactSet+1)
	}
	return int64(s.count)
}

func (s *set) Append(dst []byte) []byte {
	if s.registers != nil {
		dst, _ = s.registers.AppendBinary(append(dst, estimatedForm)) // it fails only for a precision that cannot be
		return dst
	}
	var few [64]uint64
	hashes := slices.DeleteFunc(append(few[:0], s.slots...), func(hash uint64) bool { return hash == 0 })
	slices.Sort(hashes)
	dst = append(dst, exactForm)
	for _, hash := range hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

func (s *set) Merge(stored []byte) error {
	if stored[0] == exactForm {
		return mergeExact(s, stored[1:])
	}
	var other hyperloglog.Sketch
	if len(stored) < registerSize || other.UnmarshalBinary(stored[1:]) != nil {
		return errDamaged
	}
	if s.registers == nil {
		s.estimate()
	}
	return s.registers.Merge(&other)
}

// mergeExact adds values of eight bytes each.
func mergeExact(sketch Sketch, values []byte) error {
	if len(values)%8 != 0 {
		return errDamaged
	}
	numbers := make([]int64, len(values)/8)
	for i := range numbers {
		numbers[i] = int64(binary.LittleEndian.Uint64(values[8*i:]))
	}
	sketch.Add(numbers)
	return nil
}
