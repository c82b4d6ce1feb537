package value

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"
)

// The ways in which a text fails to be a time.
var (
	ErrNotTimestamp = errors.New("it is not a time: write 2026-12-01 09:00:00, or ISO 8601")
	ErrNoSuchTime   = errors.New("there is no such date or time")
)

// Every database holds the times between these, in any zone.
var (
	EarliestTime = time.Date(1000, 1, 3, 0, 0, 0, 0, time.UTC).UnixMicro()
	LatestTime   = time.Date(9999, 12, 29, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// A Written is a date and perhaps a time, as a text gave them.
type Written struct {
	Year, Month, Day int
	TimeOfDay
	HasClock bool
	// Zone is nil if the text gave none.
	Zone *time.Location
}

// In returns the instant, given the zone of a time that names none.
func (w Written) In(zone *time.Location) time.Time {
	return time.Date(w.Year, time.Month(w.Month), w.Day, w.Hour, w.Minute, w.Second, w.Nanos, cmp.Or(w.Zone, zone))
}

// ParseTime reads a date, or a time in ISO 8601 or as SQL writes it.
func ParseTime(text []byte) (w Written, err error) {
	c := cursor{text: text}
	w.Year, w.Month, w.Day = c.number(4, 4), c.after('-'), c.after('-')
	if w.HasClock = c.take(' ') || c.take('T') || c.take('t'); w.HasClock {
		w.TimeOfDay = c.clock(2)
		w.Zone = c.zone()
	}
	switch {
	case !c.done():
		return w, ErrNotTimestamp
	case w.Month < 1 || w.Month > 12 || w.Day < 1 || w.Hour > 23 || w.Minute > 59 || w.Second > 59,
		w.Day > 28 && time.Date(w.Year, time.Month(w.Month), w.Day, 0, 0, 0, 0, time.UTC).Day() != w.Day:
		return w, ErrNoSuchTime
	}
	return w, nil
}

// ParseTimeOfDay reads a time of day, or a span of up to 999 hours. It checks no range.
func ParseTimeOfDay(text []byte) (TimeOfDay, bool) {
	c := cursor{text: text}
	t := c.clock(3)
	return t, c.done()
}

// A cursor reads the parts of a time. Once one is missing, bad stays set.
type cursor struct {
	text []byte
	bad  bool
}

func (c *cursor) number(least, most int) (n int) {
	i := 0
	for ; i < most && i < len(c.text) && c.text[i]-'0' <= 9; i++ {
		n = n*10 + int(c.text[i]-'0')
	}
	c.text, c.bad = c.text[i:], c.bad || i < least
	return n
}

func (c *cursor) take(mark byte) bool {
	if len(c.text) == 0 || c.text[0] != mark {
		return false
	}
	c.text = c.text[1:]
	return true
}

func (c *cursor) after(mark byte) int {
	c.bad = !c.take(mark) || c.bad
	return c.number(1, 2)
}

func (c *cursor) done() bool { return !c.bad && len(c.text) == 0 }

// A TimeOfDay is the time within a day, or a span.
type TimeOfDay struct{ Hour, Minute, Second, Nanos int }

// clock reads hours and minutes, and perhaps seconds and their fraction.
func (c *cursor) clock(hourDigits int) (t TimeOfDay) {
	t.Hour, t.Minute = c.number(1, hourDigits), c.after(':')
	if c.take(':') {
		if t.Second = c.number(1, 2); c.take('.') || c.take(',') {
			before := len(c.text)
			t.Nanos = c.number(1, 9)
			t.Nanos *= int(Pow10(9 - (before - len(c.text))))
		}
	}
	return t
}

// zone reads Z, +1:00, +01, +0100, +01:00 or Europe/Berlin. It returns nil if the text has ended.
func (c *cursor) zone() *time.Location {
	if c.take(' '); len(c.text) == 0 {
		return nil
	}
	if c.take('Z') || c.take('z') {
		return time.UTC
	}
	sign := 1
	if c.take('-') {
		sign = -1
	} else if !c.take('+') {
		return c.region()
	}
	hours, minutes := c.number(1, 2), 0
	if c.take(':') || len(c.text) > 0 {
		minutes = c.number(2, 2)
	}
	c.bad = c.bad || hours > 18 || minutes > 59
	return time.FixedZone("", sign*(hours*3600+minutes*60))
}

var regions sync.Map

// region refuses abbreviations, many of which stand for more than one zone.
func (c *cursor) region() *time.Location {
	name := string(c.text)
	if known, ok := regions.Load(name); ok {
		c.text = nil
		return known.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || !strings.Contains(name, "/") && name != "UTC" && name != "GMT" {
		return nil
	}
	regions.Store(name, zone)
	c.text = nil
	return zone
}
