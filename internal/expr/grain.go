package expr

import (
	"time"

	"logmill/internal/value"
)

// A Grain is the length in minutes of a bucket of time: a Day, or a divisor of an Hour.
type Grain int

// The named grains.
const (
	Minute Grain = 1
	Hour   Grain = 60
	Day    Grain = 24 * Hour
)

// of returns the Grain of a bucket of e.
func (g Grain) of(e *Expr) Grain {
	if e.Grain == 0 {
		return 0
	}
	return g.Join(e.Grain)
}

// Join returns the finest Grain whose buckets are made of whole buckets of both. Either may be 0.
func (g Grain) Join(other Grain) Grain {
	joined := max(g, other)
	for g > 0 && other > 0 && joined%min(g, other) != 0 {
		joined += max(g, other)
	}
	return joined
}

// Bucket returns the function that numbers an instant's bucket, as a key does.
func (g Grain) Bucket(zone *time.Location) func(at int64) int64 {
	record := &value.Record{Number: make([]int64, 1)}
	at := fieldAt(value.Field{Type: value.Type{Kind: value.Timestamp}})
	of := bucket(at, g, zone).Number()
	if g == Day {
		of = day(at, zone).Number()
	}
	return func(at int64) int64 {
		record.Number[0] = at
		return of(record)
	}
}

// Widen moves the ends of a Window out to where buckets begin. It feels for those, because clocks change.
func (g Grain) Widen(w value.Window, zone *time.Location) value.Window {
	if w == value.Always {
		return w
	}
	bucket := g.Bucket(zone)
	w.From, w.To = w.From-floorMod(w.From, value.MicrosPerMinute), w.To+floorMod(-w.To, value.MicrosPerMinute)
	for bucket(w.From-1) == bucket(w.From) {
		w.From -= value.MicrosPerMinute
	}
	for bucket(w.To-1) == bucket(w.To) {
		w.To += value.MicrosPerMinute
	}
	return w
}
