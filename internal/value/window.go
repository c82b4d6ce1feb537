package value

import (
	"math"
	"time"
)

// A Window is the instants from From up to To, in microseconds since 1970. Its zero value is empty.
type Window struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Always holds every instant, and a missing time too.
var Always = Window{math.MinInt64, math.MaxInt64}

// Empty reports whether the Window holds no instant.
func (w Window) Empty() bool { return w.From >= w.To }

// Join returns the least Window that holds both.
func (w Window) Join(other Window) Window {
	if w.Empty() {
		return other
	} else if other.Empty() {
		return w
	}
	return Window{min(w.From, other.From), max(w.To, other.To)}
}

// Meet returns what the two have in common.
func (w Window) Meet(other Window) Window {
	return Window{max(w.From, other.From), min(w.To, other.To)}
}

// In spells the Window as a person in a zone would write it.
func (w Window) In(zone *time.Location) string {
	if w == Always {
		return "all"
	}
	return time.UnixMicro(w.From).In(zone).Format(time.DateTime) + ".." + time.UnixMicro(w.To).In(zone).Format(time.DateTime)
}
