// Package aggregate groups events by key, into states that can be merged in any order.
package aggregate

import (
	"logmill/internal/value"
)

// An Op merges two states of a measure. A state is an int64, that of one event being its value, or else a Sketch.
type Op uint8

// The operations. A count is the Sum of ones.
const (
	Sum Op = iota
	Min
	Max
	Set       // of hashes
	Histogram // of value.Double
)

// newSketch returns nil for an Op whose state is a number.
func (op Op) newSketch() Sketch {
	switch op {
	case Set:
		return &set{}
	case Histogram:
		return &histogram{}
	}
	return nil
}

// A Sketch sums up any number of values in bounded space. The order in which they come makes no difference.
type Sketch interface {
	// Add returns how many bytes it has grown by.
	Add(values []int64) int
	// Append appends its stored form, and Merge takes one in.
	Append(dst []byte) []byte
	Merge(stored []byte) error
}

// A State is that of one Op.
type State struct {
	Number int64
	Sketch Sketch
}

// Reset empties the states of some ops.
func Reset(states []State, ops []Op) {
	for i, op := range ops {
		states[i] = State{op.Empty(), op.newSketch()}
	}
}

// Empty returns the state of no events.
func (op Op) Empty() int64 {
	if op == Sum || op > Max {
		return 0
	}
	return value.Missing
}

// Merge adds a value or another state to a state, skipping a missing one. It reports false on overflow.
func (op Op) Merge(state, n int64) (int64, bool) {
	switch {
	case n == value.Missing:
		return state, true
	case op == Sum:
		return value.Add(state, n)
	case op == Min && state != value.Missing:
		return min(state, n), true
	default: // Missing is below every value
		return max(state, n), true
	}
}

// OverflowError says which of a table's ops overflowed.
type OverflowError struct{ Op int }

func (e *OverflowError) Error() string { return "the sum does not fit in 64 bits" }
