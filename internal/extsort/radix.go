package extsort

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"logmill/internal/frame"
)

// An entry stands for a pair while it is sorted.
type entry struct {
	word          uint64 // eight bytes of its key, so that most steps never touch the pair
	chunk, offset uint32
}

// A memoryRun is frames in the order in which they came, and entries that give their sorted order.
type memoryRun struct {
	chunks           [][]byte
	entries, scratch []entry
}

func (m *memoryRun) frame(e entry) []byte { return m.chunks[e.chunk][e.offset:] }
func (m *memoryRun) key(e entry) []byte   { return frame.Key(m.frame(e)) }

// warmFrame returns the frame at a place in the sorted order. Now and then it reads those ahead,
// so that their cache misses overlap.
func (m *memoryRun) warmFrame(i int) []byte {
	const ahead = 32
	if i%ahead == 0 {
		var touched byte
		for _, e := range m.entries[i:min(i+ahead, len(m.entries))] {
			data := m.frame(e)
			touched |= data[0] | data[min(64, len(data)-1)]
		}
		keep(touched)
	}
	return m.frame(m.entries[i])
}

// keep stops the compiler from dropping the loads that made its argument.
//
//go:noinline
func keep(byte) {}

func (m *memoryRun) sort(pairs int) {
	m.entries, m.scratch = slices.Grow(m.entries[:0], pairs), slices.Grow(m.scratch[:0], pairs)[:pairs]
	for c, chunk := range m.chunks {
		for offset := 0; offset < len(chunk); {
			m.entries = append(m.entries, entry{chunk: uint32(c), offset: uint32(offset)})
			key, value := frame.Split(chunk[offset:])
			offset += frame.Overhead + len(key) + len(value)
		}
	}
	m.sortFrom(m.entries, m.scratch, 0)
}

// sortFrom sorts entries whose keys, padded with zeros, agree in their first depth bytes.
func (m *memoryRun) sortFrom(entries, scratch []entry, depth int) {
	if len(entries) <= 3 {
		for i := 1; i < len(entries); i++ {
			for j := i; j > 0 && bytes.Compare(m.key(entries[j]), m.key(entries[j-1])) < 0; j-- {
				entries[j], entries[j-1] = entries[j-1], entries[j]
			}
		}
		return
	}
	longest := 0
	for i, e := range entries {
		key := m.key(e)
		entries[i].word, longest = wordAt(key, depth), max(longest, len(key))
	}
	if longest <= depth { // they differ only in their trailing zeros
		for i, e := range entries {
			entries[i].word = uint64(len(m.key(e)))
		}
		sortWords(entries, scratch)
		return
	}
	sortWords(entries, scratch)
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].word == entries[start].word {
			end++
		}
		if end-start > 1 {
			m.sortFrom(entries[start:end], scratch, depth+8)
		}
	}
}

// wordAt returns eight bytes of a key that lies in a frame, padded with zeros.
func wordAt(key []byte, depth int) uint64 {
	left := len(key) - depth
	switch {
	case left >= 8:
		return binary.BigEndian.Uint64(key[depth:])
	case left <= 0:
		return 0
	case len(key) >= 8:
		return binary.BigEndian.Uint64(key[len(key)-8:]) << (64 - 8*left)
	}
	var padded [8]byte
	copy(padded[:], key[depth:])
	return binary.BigEndian.Uint64(padded[:])
}

// sortWords is a radix sort that starts at the highest bit in which the words differ.
func sortWords(entries, scratch []entry) {
	if len(entries) <= 32 {
		for i := 1; i < len(entries); i++ {
			e, j := entries[i], i
			for ; j > 0 && e.word < entries[j-1].word; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
		return
	}
	var differ uint64
	for _, e := range entries {
		differ |= e.word ^ entries[0].word
	}
	if differ == 0 {
		return
	}
	shift := uint(max(0, bits.Len64(differ)-8)) & 63
	var ends [256]uint32
	for _, e := range entries {
		ends[byte(e.word>>shift)]++
	}
	var total uint32
	for digit, count := range &ends {
		ends[digit], total = total, total+count
	}
	for _, e := range entries {
		scratch[ends[byte(e.word>>shift)]] = e
		ends[byte(e.word>>shift)]++
	}
	copy(entries, scratch)
	var start uint32
	for _, end := range &ends {
		if end-start > 1 && shift > 0 {
			sortWords(entries[start:end], scratch)
		}
		start = end
	}
}
