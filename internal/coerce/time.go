package coerce

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

var (
	errNotDate      = errors.New("it is not a date: write 2026-12-01")
	errNotTimestamp = errors.New("it is not a time: write 2026-12-01 09:00:00, or ISO 8601")
	errNotClock     = errors.New("it is not a time of day: write 09:00:00")
	errNoSuchTime   = errors.New("there is no such date or time")
)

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

// A clock is the time within a day, or a span.
type clock struct{ hour, minute, second, nanos int }

// clock reads hours and minutes, and perhaps seconds and their fraction.
func (c *cursor) clock(hourDigits int) (t clock) {
	t.hour, t.minute = c.number(1, hourDigits), c.after(':')
	if c.take(':') {
		if t.second = c.number(1, 2); c.take('.') || c.take(',') {
			before := len(c.text)
			t.nanos = c.number(1, 9)
			t.nanos *= int(value.Pow10(9 - (before - len(c.text))))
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

func appendTime(dst []byte, c *dialect.Column, field rowfile.Field, zone *time.Location) ([]byte, error) {
	var at time.Time
	var err error
	switch millis, isLong := int64(0), field.Form == rowfile.Long; {
	case c.Kind == value.Timestamp && !c.Is(dialect.Zoned) && isPlainTimestamp(field.Text):
		return append(dst, field.Text...), nil
	case isLong:
		millis, _ = value.Integer.ParseNumber(field.Text)
		at = time.UnixMilli(millis).In(zone)
	case c.Is(dialect.NonFinite) && c.Kind != value.Clock && (string(field.Text) == "infinity" || string(field.Text) == "-infinity"):
		return append(dst, field.Text...), nil
	case c.Kind == value.Clock && field.Form != rowfile.Instant:
		return appendClockText(dst, c, field.Text)
	default:
		if at, err = parseTime(field.Text, c, c.Kind == value.Date && field.Form != rowfile.Instant, zone); err != nil {
			return nil, err
		}
	}
	if unit := time.Duration(value.Pow10(9 - c.Scale)); at.Nanosecond() != 0 && c.Kind != value.Date {
		if c.Is(dialect.CutsFraction) {
			at = at.Truncate(unit)
		} else {
			at = at.Round(unit)
		}
	}
	if _, offset := at.Zone(); c.Is(dialect.Zoned) && (!c.Is(dialect.KeepsOffset) || offset%60 != 0) {
		at = at.UTC()
	}
	year, month, day := at.Date()
	if year < 1 || year > 9999 {
		return nil, outOfRange(c)
	}
	if c.Kind != value.Clock {
		dst = appendPair(append(appendPair(append(appendPair(appendPair(dst, year/100), year%100), '-'), int(month)), '-'), day)
		if c.Kind == value.Date {
			return dst, nil
		}
		dst = append(dst, ' ')
	}
	hour, minute, second := at.Clock()
	if dst = appendClock(dst, clock{hour, minute, second, at.Nanosecond()}); c.Is(dialect.Zoned) {
		dst = at.AppendFormat(dst, "-07:00")
	}
	return dst, nil
}

// isPlainTimestamp recognises most timestamps: those that are valid at a glance, and spelt as they will be written.
func isPlainTimestamp(text []byte) bool {
	const least, most = "1000-00-00 00:00:00", "9999-19-29 29:59:59"
	if len(text) != len(least) {
		return false
	}
	for i, c := range text {
		if c < least[i] || c > most[i] {
			return false
		}
	}
	pair := func(i int) byte { return (text[i]-'0')*10 + text[i+1] - '0' }
	return pair(5)-1 < 12 && pair(8)-1 < 28 && pair(11) < 24
}

// parseTime returns a time whose clock is the one to store. Only an instant is moved into zone.
func parseTime(text []byte, column *dialect.Column, dateOnly bool, zone *time.Location) (time.Time, error) {
	c := cursor{text: text}
	year, month, day := c.number(4, 4), c.after('-'), c.after('-')
	if dateOnly && !c.done() {
		return time.Time{}, errNotDate
	}
	var t clock
	var given *time.Location
	if c.take(' ') || c.take('T') || c.take('t') {
		t = c.clock(2)
		given = c.zone()
	}
	if !c.done() {
		return time.Time{}, errNotTimestamp
	}
	at := time.Date(year, time.Month(month), day, t.hour, t.minute, t.second, t.nanos, time.UTC)
	switch {
	case month < 1 || month > 12 || day < 1 || day > 28 && at.Day() != day || t.hour > 23 || t.minute > 59 || t.second > 59:
		return time.Time{}, errNoSuchTime
	case given == nil && !column.Is(dialect.Zoned):
		return at, nil
	}
	if at = time.Date(year, time.Month(month), day, t.hour, t.minute, t.second, t.nanos, cmp.Or(given, zone)); column.Is(dialect.KeepsOffset) {
		return at, nil
	}
	return at.In(zone), nil
}

func appendClockText(dst []byte, column *dialect.Column, text []byte) ([]byte, error) {
	c, lastHour := cursor{text: text}, 23
	if column.Is(dialect.Span) {
		if lastHour = 838; c.take('-') {
			dst = append(dst, '-')
		}
	}
	t := c.clock(3)
	switch {
	case !c.done():
		return nil, errNotClock
	case t.hour > lastHour || t.minute > 59 || t.second > 59:
		return nil, errNoSuchTime
	case int64(t.nanos)%value.Pow10(9-column.Scale) != 0:
		return nil, errors.New("the column cannot hold its fraction of a second")
	}
	return appendClock(dst, t), nil
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// appendClock leaves the zeros off the end of a fraction.
func appendClock(dst []byte, t clock) []byte {
	if t.hour >= 100 {
		dst = append(dst, byte('0'+t.hour/100))
	}
	dst = appendPair(append(appendPair(append(appendPair(dst, t.hour%100), ':'), t.minute), ':'), t.second)
	if t.nanos != 0 {
		dst = append(dst, '.')
	}
	for unit := 100_000_000; t.nanos != 0; unit /= 10 {
		dst, t.nanos = append(dst, byte('0'+t.nanos/unit)), t.nanos%unit
	}
	return dst
}
