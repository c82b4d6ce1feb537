package expr

import (
	"testing"
	"time"
	_ "time/tzdata"

	"logmill/internal/value"
)

func TestWindowsWidenToWholeBuckets(t *testing.T) {
	for _, c := range []struct {
		zone         string
		grain        Grain
		at, from, to string
	}{
		{"UTC", Grain(4).Join(6), "2026-12-01T09:13:01Z", "2026-12-01T09:12:00Z", "2026-12-01T09:24:00Z"},
		{"Asia/Kathmandu", Hour, "2026-12-01T09:00:00Z", "2026-12-01T08:15:00Z", "2026-12-01T09:15:00Z"},
		{"Europe/Berlin", Day.Join(Hour), "2025-10-26T12:00:00Z", "2025-10-25T22:00:00Z", "2025-10-26T23:00:00Z"},
		{"America/Sao_Paulo", Day, "2018-11-04T12:00:00Z", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"}, // it had no midnight
	} {
		micros := func(text string) int64 {
			at, _ := time.Parse(time.RFC3339, text)
			return at.UnixMicro()
		}
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		want := value.Window{From: micros(c.from), To: micros(c.to)}
		if got := c.grain.Widen(value.Window{From: micros(c.at), To: micros(c.at) + 1}, zone); got != want || c.grain.Widen(want, zone) != want {
			t.Errorf("%+v gives %s", c, got.In(time.UTC))
		}
	}
}
