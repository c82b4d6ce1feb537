package aggregate

import "slices"

const (
	// valuesPerSketch is how many values wait, on average, for each Sketch.
	valuesPerSketch = 12
	// waitingSize is what one takes, as it came and again in order.
	waitingSize = 4 + 8 + 8
	sketchSize  = 96 // of an empty one
)

// A backlog holds a Table's sketches, and the values that wait for them. With many groups, adding each value as it
// comes would miss the cache three times over; so they are put in order first, and each Sketch takes its own together.
type backlog struct {
	ops      []Op
	sketches []Sketch // nil until it first takes values
	size     int

	owners []uint32
	values []int64
	// After order, a Sketch's values are ordered[starts[i]:starts[i+1]].
	ordered []int64
	starts  []uint32
}

// open returns the number of a new Sketch.
func (b *backlog) open(op Op) int {
	b.ops, b.sketches = append(b.ops, op), append(b.sketches, nil)
	return len(b.ops) - 1
}

func (b *backlog) bytes() int { return b.size + 21*len(b.ops) + waitingSize*cap(b.values) }

func (b *backlog) add(sketch int64, v int64) {
	if len(b.values) == cap(b.values) {
		b.makeRoom()
	}
	b.owners, b.values = append(b.owners, uint32(sketch)), append(b.values, v)
}

func (b *backlog) makeRoom() {
	if len(b.values) < 1024+valuesPerSketch*len(b.ops)/2 {
		b.values = slices.Grow(b.values, len(b.values)+1024)
		b.owners = slices.Grow(b.owners, cap(b.values)-len(b.owners))
		return
	}
	b.order()
	for i := range b.sketches {
		if b.starts[i] < b.starts[i+1] {
			b.sketches[i] = b.settle(i)
		}
	}
}

// order is a counting sort, which empties values.
func (b *backlog) order() {
	starts := slices.Grow(b.starts[:0], len(b.ops)+2)[:len(b.ops)+2]
	clear(starts)
	for _, owner := range b.owners {
		starts[owner+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	ordered := slices.Grow(b.ordered[:0], len(b.values))[:len(b.values)]
	for i, owner := range b.owners {
		ordered[starts[owner+1]] = b.values[i]
		starts[owner+1]++
	}
	b.starts, b.ordered, b.owners, b.values = starts, ordered, b.owners[:0], b.values[:0]
}

// settle returns a Sketch with its ordered values added, and forgets it.
func (b *backlog) settle(i int) Sketch {
	sketch := b.sketches[i]
	if b.sketches[i] = nil; sketch == nil {
		sketch, b.size = b.ops[i].newSketch(), b.size+sketchSize
	}
	b.size += sketch.Add(b.ordered[b.starts[i]:b.starts[i+1]])
	return sketch
}
