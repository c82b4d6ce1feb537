package expr

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"logmill/internal/value"
)

func scope(t *testing.T, zone string) *Scope {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	return &Scope{Zone: location, Fields: map[string]value.Field{
		"time": {Type: value.Type{Kind: value.Timestamp}}, "status": {Type: value.Integer, Slot: 1}, "bytes": {Type: value.Integer, Slot: 2},
		"duration": {Type: value.Type{Kind: value.Decimal, Scale: 6}, Slot: 3}, "path": {Slot: 4}, "referer": {Slot: 5},
	}}
}

func TestConditions(t *testing.T) {
	record := &value.Record{
		Number: []int64{time.Date(2025, 3, 3, 23, 30, 0, 0, time.UTC).UnixMicro(), 404, value.Missing, 1_500_000},
		Text:   [][]byte{4: []byte("/a"), 5: nil},
	}
	for source, want := range map[string]bool{
		`path == "/a"`: true, `path != '/a'`: false, `path < "/b"`: true, `referer == "-"`: true, `referer == ""`: true, `referer != "/health"`: true,
		`status >= 400 and status < 500`: true, `status == 200 || !(path == "/b")`: true, `not (status > -1)`: false, `status < 404.5`: true,
		`bytes < 10`: false, `bytes >= 0`: false, `bytes != 5`: true, `bytes == "-"`: true,
		`duration > 1.5`: false, `duration >= 1.5`: true, `duration > 1`: true, `duration < 1.5000001`: true, `duration < 9000000000000000000`: true,
		`time >= "2025-03-04"`: true, `time < "2025-03-03T23:30:01Z"`: true, `day(time) == "2025-03-04"`: true,
	} {
		e, err := scope(t, "Europe/Berlin").Compile(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := e.Condition()(record); got != want {
			t.Errorf("%s is %t", source, got)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		`pth == "/"`: `did you mean "path"?`, `status = 200`: "compare with ==", `status == "200"`: "numbers without", `hours(time)`: `did you mean "hour"?`,
		`hour(path)`: "write hour(time)", `day()`: "write day(time)", `minute(time, 7)`: "cannot be divided", `minute(time`: "close the bracket",
		`path and status > 1`: "not a condition", `status ** 2`: "not supported", `time > "yesterday"`: "cannot compare",
	} {
		if _, err := scope(t, "UTC").Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", source, err, want)
		}
	}
}

// buckets returns the distinct values of an expression over each minute of a stretch, in order.
func buckets(t *testing.T, zone, source, from string, minutes int) (all []string) {
	t.Helper()
	e, err := scope(t, zone).Compile(source)
	start, badTime := time.Parse(time.RFC3339, from)
	if err != nil || badTime != nil {
		t.Fatal(err, badTime)
	}
	bucket := e.Number()
	for minute := range minutes {
		at := start.Add(time.Duration(minute) * time.Minute)
		if text := string(e.Type.AppendNumber(nil, bucket(&value.Record{Number: []int64{at.UnixMicro()}}))); len(all) == 0 || all[len(all)-1] != text {
			all = append(all, text)
		}
	}
	return all
}

func TestBuckets(t *testing.T) {
	for _, c := range []struct {
		zone, source, from string
		minutes            int
		want               string
	}{
		{"UTC", "minute(time, 5)", "2025-03-03T10:04:59Z", 2, "2025-03-03 10:00:00|2025-03-03 10:05:00"},
		{"UTC", "minute(time)", "1969-12-31T23:59:30Z", 2, "1969-12-31 23:59:00|1970-01-01 00:00:00"},
		{"Asia/Kathmandu", "hour(time)", "2025-10-26T00:00:00Z", 60, "2025-10-25 23:15:00|2025-10-26 00:15:00"},
		{"Asia/Kathmandu", "day(time)", "2025-10-25T18:14:00Z", 2, "2025-10-25|2025-10-26"},
		{"America/Los_Angeles", "day(time)", "2025-01-01T07:00:00Z", 60, "2024-12-31"},
		// The clock goes forward by half an hour at 15:30 UTC.
		{"Australia/Lord_Howe", "hour(time)", "2025-10-04T15:00:00Z", 90, "2025-10-04 14:30:00|2025-10-04 15:30:00|2025-10-04 16:00:00"},
		{"Pacific/Chatham", "hour(time)", "2060-12-31T23:30:00Z", 40, "2060-12-31 23:15:00"},
	} {
		if got := strings.Join(buckets(t, c.zone, c.source, c.from, c.minutes), "|"); got != c.want {
			t.Errorf("%s in %s gives %s, want %s", c.source, c.zone, got, c.want)
		}
	}
}

func TestTheDayTheClockGoesBackHas25Hours(t *testing.T) {
	hours := buckets(t, "Europe/Berlin", "hour(time)", "2025-10-25T22:00:00Z", 25*60)
	if days := buckets(t, "Europe/Berlin", "day(time)", "2025-10-25T22:00:00Z", 25*60); len(hours) != 25 || len(days) != 1 || days[0] != "2025-10-26" {
		t.Errorf("got the hours %v of the days %v", hours, days)
	}
}
