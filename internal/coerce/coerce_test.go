package coerce

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"logmill/internal/dialect"
	"logmill/internal/proptest"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

func TestTimes(t *testing.T) {
	stamp := dialect.Column{Type: value.Type{Kind: value.Timestamp, Scale: 3}}
	cut, zoned := stamp, stamp
	cut.Traits, zoned.Traits = dialect.CutsFraction, dialect.Zoned
	date := dialect.Column{Type: value.Type{Kind: value.Date}}
	for _, c := range []struct {
		column     dialect.Column
		form       rowfile.Form
		text, want string
	}{
		{stamp, rowfile.Plain, " 2031-4-9 7:5:3.1200 ", "2031-04-09 07:05:03.12"},
		{stamp, rowfile.Plain, "2031-12-31 23:59:59.9995", "2032-01-01 00:00:00"},
		{cut, rowfile.Plain, "2031-12-31 23:59:59.9995", "2031-12-31 23:59:59.999"},
		{stamp, rowfile.Plain, "2031-04-09T07:05Z", "2031-04-09 09:05:00"},
		{stamp, rowfile.Plain, "2031-04-09 07:05:03 -0130", "2031-04-09 10:35:03"},
		{zoned, rowfile.Plain, "2031-04-09 07:05:03", "2031-04-09 05:05:03+00:00"},
		{stamp, rowfile.Long, "1500", "1970-01-01 02:00:01.5"},
		{date, rowfile.Long, "-3600000", "1970-01-01"},
		{date, rowfile.Instant, "2031-04-09T23:00:00Z", "2031-04-10"},
		{stamp, rowfile.Plain, "1500", ""}, {stamp, rowfile.Plain, "2031-02-29 00:00:00", ""}, {stamp, rowfile.Plain, "2031-13-01 00:00:00", ""},
		{stamp, rowfile.Plain, "2031-00-10 00:00:00", ""}, {stamp, rowfile.Plain, "2031-01-00 00:00:00", ""}, {stamp, rowfile.Plain, "2031-01-01 24:00:00", ""},
		{stamp, rowfile.Plain, "9999-12-31 23:59:59.9999", ""}, {date, rowfile.Plain, "2031-04-09 00:00:00", ""}, {date, rowfile.Plain, "01/02/2031", ""},
	} {
		got, err := Append(nil, &c.column, rowfile.Field{Text: []byte(c.text), Form: c.form}, time.FixedZone("", 2*3600))
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q gives %q (%v), want %q", c.text, got, err, c.want)
		}
	}
}

func TestDecimalsAgreeWithBigRat(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		for range 50 {
			text := rapid.StringMatching(`[+-]?([0459]{1,5}\.?|[059]{0,3}\.[0459]{1,6})([eE][+-]?[0-5])?`).Draw(t, "text")
			column := dialect.Column{Type: value.Type{Kind: value.Decimal, Width: 5, Scale: rapid.IntRange(0, 5).Draw(t, "scale")}}
			exact, _ := new(big.Rat).SetString(text)
			rounded := exact.FloatString(column.Scale)
			want, _ := new(big.Rat).SetString(rounded)
			whole, _, _ := strings.Cut(strings.TrimLeft(rounded, "-0"), ".")
			spelt, err := Append(nil, &column, rowfile.Field{Text: []byte(text)}, time.UTC)
			if fits := len(whole) <= column.Width-column.Scale; fits != (err == nil) {
				t.Fatalf("%s gives %v", text, err)
			}
			if got, ok := new(big.Rat).SetString(string(spelt)); err == nil && (!ok || got.Cmp(want) != 0) {
				t.Fatalf("%s gives %s, want %s", text, spelt, rounded)
			}
		}
	})
}
