package input

import "github.com/zeebo/xxh3"

// digestWindow is the unit in which files are hashed, and so the unit at which they are split.
const digestWindow = 1 << 20

// A Sum identifies content. The Sums of the pieces of a file add up to the same value however it was split.
type Sum [2]uint64

// Add merges another Sum into s.
func (s *Sum) Add(other Sum) { s[0], s[1] = s[0]+other[0], s[1]+other[1] }

// A Digest computes the Sum of a Range. Its zero value is ready.
type Digest struct {
	hasher  xxh3.Hasher
	open    bool
	sum     Sum
	written int64
}

// write takes in the part of a block, read at position, that lies within a Range.
func (d *Digest) write(block []byte, position int64, part Range) {
	for at, end := max(position, part.Start), min(position+int64(len(block)), part.End); at < end; {
		if !d.open {
			d.hasher.ResetSeed(uint64(at / digestWindow))
			d.open = true
		}
		next := min(end, (at/digestWindow+1)*digestWindow)
		_, _ = d.hasher.Write(block[at-position : next-position])
		if at = next; at%digestWindow == 0 {
			d.closeWindow()
		}
	}
}

// Write takes in the next bytes of a file that is read in one piece.
func (d *Digest) Write(block []byte) (int, error) {
	d.write(block, d.written, Range{End: ToEnd})
	d.written += int64(len(block))
	return len(block), nil
}

func (d *Digest) closeWindow() {
	if d.open {
		hash := d.hasher.Sum128()
		d.sum.Add(Sum{hash.Hi, hash.Lo})
		d.open = false
	}
}

// Take returns the Sum of what was read since the last call.
func (d *Digest) Take() Sum {
	d.closeWindow()
	sum := d.sum
	d.sum, d.written = Sum{}, 0
	return sum
}
