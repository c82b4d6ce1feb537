package lookup

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"

	"logmill/internal/value"
)

// An address is IPv6, into which IPv4 is mapped.
type address = [16]byte

func invert(a address) address {
	for i := range a {
		a[i] = ^a[i]
	}
	return a
}

// bound reads an address, which some databases give as an integer.
func (b *Builder) bound(r *value.Record, slot int) netip.Addr {
	if b.spec.Format.Declared[slot].Type.Kind == value.Text {
		return value.ParseAddress(bytes.TrimSpace(r.Text[slot]))
	}
	if n := r.Number[slot]; n >= 0 && n <= math.MaxUint32 {
		return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(n))))
	}
	return netip.Addr{}
}

// appendRange appends a key by which a range sorts after those that hold it.
func (b *Builder) appendRange(dst []byte, r *value.Record) (_ []byte, ok bool) {
	var first, last address
	if slots := b.spec.Key; len(slots) == 2 {
		from, to := b.bound(r, slots[0]), b.bound(r, slots[1])
		first, last, ok = from.As16(), to.As16(), from.IsValid() && to.IsValid() && from.Is4() == to.Is4() && !to.Less(from)
	} else {
		var network netip.Prefix
		network, ok = value.ParseNetwork(string(bytes.TrimSpace(r.Text[slots[0]])))
		first, last = network.Addr().As16(), network.Addr().As16()
		for bit := range network.Addr().BitLen() - max(0, network.Bits()) {
			last[15-bit/8] |= 1 << (bit % 8)
		}
	}
	last = invert(last)
	return append(append(dst, first[:]...), last[:]...), ok
}

type openRange struct {
	last         address
	sortKey, row []byte
}

// writeRanges writes an entry wherever the narrowest range changes. Of entries with one start, the last holds.
func (b *Builder) writeRanges(w *writer) error {
	perBucket, written := max(4, 2*b.count>>(maxBucketBits-2)), 0
	write := func(start address, row []byte) {
		if written%perBucket == 0 {
			w.startBucket()
			w.starts = append(w.starts, start[:]...)
		}
		w.add(start[:], row)
		written++
	}
	write(address{}, nil)
	var open []openRange
	closeBefore := func(start *address) {
		for len(open) > 0 && (start == nil || bytes.Compare(open[len(open)-1].last[:], start[:]) < 0) {
			next, outer := netip.AddrFrom16(open[len(open)-1].last).Next(), []byte(nil)
			if open = open[:len(open)-1]; len(open) > 0 {
				outer = open[len(open)-1].row
			}
			if next.IsValid() {
				write(next.As16(), outer)
			}
		}
	}
	err := b.each(func(sortKey, row []byte) error {
		first, last := address(sortKey), invert(address(sortKey[16:]))
		if closeBefore(&first); len(open) > 0 && bytes.Compare(last[:], open[len(open)-1].last[:]) > 0 {
			return fmt.Errorf("the range of %s overlaps that of %s: make one hold the other, or part them", b.describe(sortKey), b.describe(open[len(open)-1].sortKey))
		}
		open = append(open, openRange{last, bytes.Clone(sortKey), bytes.Clone(row)})
		write(first, row)
		return nil
	})
	closeBefore(nil)
	return err
}
