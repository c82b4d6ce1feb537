package jobspec

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"logmill/internal/expr"
	"logmill/internal/value"
)

var days = regexp.MustCompile(`^(\d{1,5})([dw])$`)

// ParseDuration reads a length of time, which may also be in days or weeks.
func ParseDuration(text string) (time.Duration, error) {
	if m := days.FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(m[1])
		text = fmt.Sprint(n*map[string]int{"d": 24, "w": 7 * 24}[m[2]], "h")
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, errors.New("write a length of time such as 30s, 5m, 12h or 30d")
	}
	return length, nil
}

func (n *node) readDuration(into *time.Duration, least time.Duration) error {
	return n.read(func(text string) (err error) {
		if *into, err = ParseDuration(text); err == nil && *into < least {
			err = fmt.Errorf("%s is too short: write at least %v", text, least)
		}
		return err
	})
}

// Grain returns that of the table's TimeKey, or 0.
func (t *Table) Grain() expr.Grain {
	if t.TimeKey < 0 {
		return 0
	}
	return t.Keys[t.TimeKey].Expr.Grain
}

// KeyAt returns the text of the TimeKey for an instant at which one of its buckets begins.
func (j *Job) KeyAt(t *Table, at int64) []byte {
	typ := t.Keys[t.TimeKey].Type
	if t.Raw { // its times have a fraction only where they need one
		typ.Scale = 0
	}
	return typ.AppendNumber(nil, t.Grain().Bucket(j.Zone)(at))
}

// NoHorizon is the horizon of a table that keeps every row.
const NoHorizon = math.MinInt64

// Horizon returns the instant before which a table's events have expired. It moves by whole hours and whole buckets.
func (j *Job) Horizon(t *Table, now time.Time) int64 {
	if t.Retain == 0 {
		return NoHorizon
	}
	at := now.Add(-t.Retain).UnixMicro()
	return t.Grain().Join(expr.Hour).Widen(value.Window{From: at, To: at}, j.Zone).From
}

// ParseWindow reads `all` or FROM..TO, in the job's zone. A date as TO takes in that day.
func (j *Job) ParseWindow(text string) (value.Window, error) {
	if text == "all" {
		return value.Always, nil
	}
	first, last, _ := strings.Cut(text, "..")
	earlier, badFrom := parseBound(first)
	later, badTo := parseBound(last)
	from, to := earlier.In(j.Zone), later.In(j.Zone)
	if badFrom != nil || badTo != nil || to.Before(from) {
		return value.Window{}, fmt.Errorf("%q is not a range of time: write all, 2026-12-01..2026-12-03 or 2026-12-01T09:00..2026-12-01T12:00, the earlier first", text)
	}
	if !later.HasClock {
		to = to.AddDate(0, 0, 1)
	}
	return value.Window{From: from.UnixMicro(), To: max(to.UnixMicro(), from.UnixMicro()+1)}, nil
}

// parseBound takes a bare hour too.
func parseBound(text string) (value.Written, error) {
	if text = strings.TrimSpace(text); len(text) == len("2006-01-02T15") {
		text += ":00"
	}
	return value.ParseTime([]byte(text))
}
