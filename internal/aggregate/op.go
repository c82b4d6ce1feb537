// Package aggregate groups events by key, into states that can be merged in any order.
package aggregate

import (
	"logmill/internal/value"
)

// An Op merges two states of a measure. A state is an int64, and that of one event is its value.
type Op uint8

// The operations. A count is the Sum of ones.
const (
	Sum Op = iota
	Min
	Max
)

// Empty returns the state of no events.
func (op Op) Empty() int64 {
	if op == Sum {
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
		sum := state + n
		return sum, (state^sum)&(n^sum) >= 0 && sum != value.Missing
	case op == Min && state != value.Missing:
		return min(state, n), true
	default: // Missing is below every value
		return max(state, n), true
	}
}

// OverflowError says which of a table's measures overflowed.
type OverflowError struct{ Measure int }

func (e *OverflowError) Error() string { return "the sum does not fit in 64 bits" }
