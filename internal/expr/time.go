package expr

import (
	"fmt"
	"math"
	"time"

	"logmill/internal/value"
)

const microsPerDay = value.SecondsPerDay * 1e6

func (c *call) minute() *Expr {
	minutes := c.integer(1, 1, 1, 60)
	if 60%minutes != 0 {
		c.fail(fmt.Errorf("an hour cannot be divided into buckets of %d minutes: use 1, 2, 3, 4, 5, 6, 10, 12, 15, 20 or 30", minutes))
	}
	return bucket(c.time(0), Grain(minutes), c.scope.Zone)
}

func (c *call) hour() *Expr { return bucket(c.time(0), Hour, c.scope.Zone) }
func (c *call) day() *Expr  { return day(c.time(0), c.scope.Zone) }

// bucket gives the instant at which the local clock last showed a multiple of the grain, or was changed.
func bucket(e *Expr, grain Grain, zone *time.Location) *Expr {
	size := int64(grain) * value.MicrosPerMinute
	return &Expr{Type: value.Type{Kind: value.Timestamp}, Grain: grain.of(e), Number: func() NumberFunc {
		of, period := e.Number(), period{zone: zone}
		var start, end int64 // of the last bucket
		return func(r *value.Record) int64 {
			at := of(r)
			if at < start || at >= end {
				if at == value.Missing {
					return at
				}
				period.cover(at)
				whole := at - floorMod(at+period.offset, size)
				start, end = max(whole, period.changed), min(whole+size, period.end)
			}
			return start
		}
	}}
}

func day(e *Expr, zone *time.Location) *Expr {
	return &Expr{Type: value.Type{Kind: value.Date}, Grain: Day.of(e), Number: func() NumberFunc {
		of, period := e.Number(), period{zone: zone}
		return func(r *value.Record) int64 {
			at := of(r)
			if at == value.Missing {
				return at
			}
			period.cover(at)
			local := at + period.offset
			return (local - floorMod(local, microsPerDay)) / microsPerDay
		}
	}}
}

func floorMod(n, size int64) int64 {
	if n %= size; n < 0 {
		return n + size
	}
	return n
}

// A period is a stretch of time over which a zone keeps one offset. All are in microseconds.
type period struct {
	zone               *time.Location
	start, end, offset int64
	changed            int64 // start, if the clock was changed then
}

// cover moves the period to the one that holds at.
func (p *period) cover(at int64) {
	if at >= p.start && at < p.end {
		return
	}
	local := time.UnixMicro(at).In(p.zone)
	_, offset := local.Zone()
	start, end := local.ZoneBounds()
	*p = period{zone: p.zone, start: math.MinInt64, end: math.MaxInt64, offset: int64(offset) * 1e6, changed: math.MinInt64}
	if !start.IsZero() {
		p.start = start.UnixMicro()
		// Go also ends a period at each new year.
		if _, before := start.Add(-time.Second).Zone(); before != offset {
			p.changed = p.start
		}
	}
	if !end.IsZero() {
		p.end = end.UnixMicro()
	}
}
