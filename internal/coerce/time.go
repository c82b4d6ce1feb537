package coerce

import (
	"errors"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

var (
	errNotDate  = errors.New("it is not a date: write 2026-12-01")
	errNotClock = errors.New("it is not a time of day: write 09:00:00")
)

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
	if dst = appendClock(dst, value.TimeOfDay{Hour: hour, Minute: minute, Second: second, Nanos: at.Nanosecond()}); c.Is(dialect.Zoned) {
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
	w, err := value.ParseTime(text)
	switch {
	case dateOnly && (w.HasClock || errors.Is(err, value.ErrNotTimestamp)):
		return time.Time{}, errNotDate
	case err != nil:
		return time.Time{}, err
	case w.Zone == nil && !column.Is(dialect.Zoned):
		return w.In(time.UTC), nil
	case column.Is(dialect.KeepsOffset):
		return w.In(zone), nil
	}
	return w.In(zone).In(zone), nil
}

func appendClockText(dst []byte, column *dialect.Column, text []byte) ([]byte, error) {
	lastHour := 23
	if column.Is(dialect.Span) {
		if lastHour = 838; len(text) > 0 && text[0] == '-' {
			dst, text = append(dst, '-'), text[1:]
		}
	}
	t, ok := value.ParseTimeOfDay(text)
	switch {
	case !ok:
		return nil, errNotClock
	case t.Hour > lastHour || t.Minute > 59 || t.Second > 59:
		return nil, value.ErrNoSuchTime
	case int64(t.Nanos)%value.Pow10(9-column.Scale) != 0:
		return nil, errors.New("the column cannot hold its fraction of a second")
	}
	return appendClock(dst, t), nil
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// appendClock leaves the zeros off the end of a fraction.
func appendClock(dst []byte, t value.TimeOfDay) []byte {
	if t.Hour >= 100 {
		dst = append(dst, byte('0'+t.Hour/100))
	}
	dst = appendPair(append(appendPair(append(appendPair(dst, t.Hour%100), ':'), t.Minute), ':'), t.Second)
	if t.Nanos != 0 {
		dst = append(dst, '.')
	}
	for unit := 100_000_000; t.Nanos != 0; unit /= 10 {
		dst, t.Nanos = append(dst, byte('0'+t.Nanos/unit)), t.Nanos%unit
	}
	return dst
}
