package events

import (
	"errors"
	"strings"
	"time"

	"logmill/internal/value"
)

// A timeReader reads the usual spellings of a time. One without an offset is in its zone.
type timeReader struct {
	zone   *time.Location
	layout string
	// The last ISO time, apart from its seconds, spares most of the work on the next.
	minute, suffix string
	minuteAt       int64
}

var otherLayouts = []string{
	"2/Jan/2006:15:04:05 -0700", "[2/Jan/2006:15:04:05 -0700]", "2/Jan/2006:15:04:05", "2006/1/2 15:04:05", "2006/1/2 15:04", "2006/1/2",
	"20060102T150405Z0700", "20060102T150405", time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT", time.ANSIC, "2006-01-02 15:04:05 -0700 MST",
}

var errSpelling = errors.New("it is not a time that can be read in only one way: use ISO 8601, or give the type a layout, as in time(%d/%m/%Y %H:%M)")

func (t *timeReader) read(text []byte) (micros int64, err error) {
	if micros, ok := t.readLikeTheLast(text); ok {
		return micros, nil
	}
	at, err := t.parse(text)
	if micros = at.UnixMicro(); err == nil && (micros < value.EarliestTime || micros > value.LatestTime) {
		err = value.ErrNoSuchTime
	}
	return micros, err
}

const secondsAt = len("2006-01-02T15:04:")

// cutSeconds returns the microseconds that follow the minute of an ISO time, and what follows them.
func cutSeconds(text []byte) (micros int64, suffix []byte, ok bool) {
	if len(text) < secondsAt+2 || text[secondsAt-1] != ':' || text[secondsAt]-'0' > 5 || text[secondsAt+1]-'0' > 9 {
		return 0, nil, false
	}
	micros, suffix = int64((text[secondsAt]-'0')*10+text[secondsAt+1]-'0')*1e6, text[secondsAt+2:]
	if len(suffix) > 1 && suffix[0] == '.' && suffix[1]-'0' <= 9 {
		suffix = suffix[1:]
		for unit := int64(1e5); len(suffix) > 0 && suffix[0]-'0' <= 9; unit, suffix = unit/10, suffix[1:] {
			micros += int64(suffix[0]-'0') * unit
		}
	}
	return micros, suffix, true
}

func (t *timeReader) readLikeTheLast(text []byte) (int64, bool) {
	micros, suffix, ok := cutSeconds(text)
	return t.minuteAt + micros, ok && string(text[:secondsAt]) == t.minute && string(suffix) == t.suffix
}

func (t *timeReader) parse(text []byte) (time.Time, error) {
	if t.layout != "" {
		at, err := time.ParseInLocation(t.layout, string(text), t.zone)
		if err != nil {
			return at, errors.New("it does not have the layout of its type")
		}
		return at, nil
	}
	if whole, digits := value.ScanDigits(text); digits > 0 && (digits == len(text) || text[digits] == '.') {
		return t.parseNumber(text, whole, digits)
	}
	written, err := value.ParseTime(text)
	if err == nil {
		at := written.In(t.zone)
		if micros, suffix, ok := cutSeconds(text); ok && micros == int64(written.Second)*1e6+int64(written.Nanos)/1e3 {
			t.minute, t.suffix, t.minuteAt = string(text[:secondsAt]), string(suffix), at.UnixMicro()-micros
		}
		return at, nil
	} else if errors.Is(err, value.ErrNoSuchTime) {
		return time.Time{}, err
	}
	for _, layout := range otherLayouts {
		zone := t.zone
		if strings.HasSuffix(layout, "GMT") {
			zone = time.UTC
		}
		if at, err := time.ParseInLocation(layout, string(text), zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errSpelling
}

// parseNumber tells the unit by the number of digits, which for the years 1973 to 2286 leaves no doubt.
func (t *timeReader) parseNumber(text []byte, whole int64, digits int) (time.Time, error) {
	scale := 6
	switch {
	case digits == 8 || digits == 14:
		at, err := time.ParseInLocation("20060102150405"[:digits], string(text), t.zone)
		if err != nil {
			return at, errSpelling
		}
		return at, nil
	case digits == 11 || digits == 17 || digits > 1 && digits < 8: // such as a spreadsheet's days
		return time.Time{}, errSpelling
	case digits > 17:
		return time.Unix(0, whole), nil
	case digits > 14:
		scale = 0
	case digits > 11:
		scale = 3
	}
	micros, length := value.ScanDecimal(text, scale)
	if length < len(text) {
		return time.Time{}, errSpelling
	}
	return time.UnixMicro(micros), nil
}

// readDate gives the date in the zone, if the text is a whole time.
func (t *timeReader) readDate(text []byte) (int64, error) {
	if days, ok := (value.Type{Kind: value.Date}).ParseNumber(text); ok && t.layout == "" {
		return days, nil
	}
	micros, err := t.read(text)
	year, month, day := time.UnixMicro(micros).In(t.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / value.SecondsPerDay, err
}
