package conformance

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"logmill/internal/proptest"
	"logmill/internal/testenv"
)

func quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

var quoted = []string{"--input-optionally-enclosed-by", `"`, "--input-null-string", "<none>"}

// A sample is a value of a type, as it is written and as `show` reads it back, and one that the type must refuse.
// Without a `want`, `show` is a condition.
type sample struct{ typ, written, show, want, bad string }

var (
	commonSamples = []sample{
		{"SMALLINT", " -32768 ", "", "-32768", "1.0"},
		{"BIGINT", "-9223372036854775808", "", "-9223372036854775808", "9223372036854775808"},
		{"DECIMAL(5,2)", "-9.995e1", "", "-99.95", "999.995"},
		{"DOUBLE PRECISION", "2.5d", "", "2.5", "1e999"},
		{"BOOLEAN", "Y", "CASE WHEN v THEN 'yes' END", "yes", "maybe"},
		{"VARCHAR(3)", "é\t🦉", "", "é\t🦉", "four"},
		{"TEXT", strings.Repeat("long ", 13_000), "length(v)", "65000", "\xff"},
		{"DATE", "2024-2-29", "", "2024-02-29", "2023-02-29"},
		{"TIME", "7:5:3", "", "07:05:03", "07:61:00"},
		{"TIMESTAMP(3)", "2031-04-09T07:05:03.25", "CASE WHEN v = '2031-04-09 07:05:03.25' THEN 'same' END", "same", "2031-04-09 24:00:00"},
		{"JSON", `{"a": [1, "\\é"]}`, "", `{"a": [1, "\\é"]}`, "{a"},
	}
	mysqlSamples = []sample{
		{"BIGINT UNSIGNED", "18446744073709551615", "", "18446744073709551615", "-1"},
		{"TINYINT(1)", "2", "", "2", "128"},
		{"MEDIUMINT", "8388607", "", "8388607", "8388608"},
		{"DECIMAL(65,30)", strings.Repeat("9", 35) + "." + strings.Repeat("1", 30), "", strings.Repeat("9", 35) + "." + strings.Repeat("1", 30), "1e35"},
		{"FLOAT", "3.4028234e38", "v > 3.4e38", "1", "NaN"},
		{"BIT(1)", "true", "v + 0", "1", "2"},
		{"BIT(64)", "18446744073709551615", "hex(v)", "FFFFFFFFFFFFFFFF", "-1"},
		{"YEAR", "2031", "", "2031", "1800"},
		{"TIME(2)", "-838:59:58.5", "", "-838:59:58.50", "1:00:00.125"},
		{"DATETIME", "2031-04-09", "", "2031-04-09 00:00:00", "09/04/2031"},
		{"TIMESTAMP NULL", "2031-04-09 07:05:03", "", "2031-04-09 07:05:03", "1901-01-01 00:00:00"},
		{"ENUM('a','it''s')", "it's", "", "it's", "1"},
		{"SET('a','b')", "b,a", "", "a,b", "c"},
		{"VARCHAR(5) CHARACTER SET latin1", "é", "", "é", "🦉"},
		{"TINYTEXT", strings.Repeat("é", 127), "length(v)", "254", strings.Repeat("é", 128)},
		{"BINARY(3)", "c0 F", "hex(v)", "C00F00", "1 2 3 4"},
		{"LONGBLOB", "0x" + strings.Repeat("005c0a", 20_000), "length(v)", "60000", "c0ffee"},
		{"POINT", "0x000000000101000000000000000000f03f0000000000000040", "ST_AsText(v)", "POINT(1 2)", "0x00"},
	}
	samples = map[string][]sample{
		"sqlserver": sqlServerSamples, "oracle": oracleSamples,
		"mysql":   mysqlSamples,
		"mariadb": append([]sample{{"UUID", "123E4567E89B12D3A456426614174000", "", "123e4567-e89b-12d3-a456-426614174000", "123"}, {"INET6", "::1", "", "::1", "x"}}, mysqlSamples...),
		"sqlite":  {{"BLOB", "0 ff", "hex(v)", "00FF", "zz"}, {"NUMERIC", "0.1", "", "0.1", "0.12345678901234567890"}, {"UUID", "{123E4567-E89B-12D3-A456-426614174000}", "", "123e4567-e89b-12d3-a456-426614174000", "x"}},
		"postgresql": {
			{"numeric", "1e-40", "", "0." + strings.Repeat("0", 39) + "1", "1,5"},
			{"real", "-Infinity", "v::text", "-Infinity", "1e39"},
			{"char(3)", "a", "", "a  ", "a\x00"},
			{"bytea", `\x00Ff5c`, "encode(v, 'hex')", "00ff5c", "0xf"},
			{"timestamptz", "2031-04-09T07:05:03.1234567+05:45", "", "2031-04-09 01:20:03.123457", "2031-04-09T07:05+25"},
			{"timetz", "07:05:03+02", "", "07:05:03+02", "x"},
			{"interval", "1 day 02:00:00", "", "1 day 02:00:00", "x"},
			{"uuid", "123E4567E89B12D3A456426614174000", "", "123e4567-e89b-12d3-a456-426614174000", "123"},
			{"jsonb", `{"a":1}`, "", `{"a": 1}`, `"\u0000"`},
			{"xml", "<a>b</a>", "", "<a>b</a>", "<a>"},
			{"int[]", "{1,NULL}", "", "{1,NULL}", "{x}"},
			{"inet", "2001:db8::1/64", "", "2001:db8::1/64", "300.1.1.1"},
			{"bit(3)", "101", "", "101", "1"},
			{"money", "12.5", "v::numeric", "12.50", "x"},
			{"mood", "calm", "", "calm", "Calm"},
			{"short", "ab", "", "ab", "abc"},
		},
	}
)

func TestEveryType(t *testing.T) {
	eachBench(t, everyKind, func(b *bench) {
		if b.kind == "postgresql" {
			b.Exec("CREATE TYPE mood AS ENUM ('calm');\nCREATE DOMAIN short AS varchar(2)")
		} else if b.Family == "mysql" {
			b.SetGlobal("local_infile = 1")
		}
		all := samples[strings.TrimSuffix(b.kind, "-stand-in")]
		if !slices.Contains(testenv.VendorKinds, b.kind) {
			all = slices.Concat(commonSamples, all)
		}
		for _, s := range all {
			b.create("k INT PRIMARY KEY, v " + s.typ)
			// Statements, the bulk path, a temporary table and an upsert must all store the same.
			const bulk = 210
			b.export("-1,"+quote(s.written)+"\n-2,"+b.nullFor(s)+"\n", quoted...)
			b.export(records(bulk, "%d,"+quote(s.written)), quoted...)
			b.export(records(bulk/2, "%d,"+quote(s.written)), append(quoted, updateOnly...)...)
			b.export("1,"+quote(s.written), append(quoted, upsert...)...)
			if s.show == "" {
				s.show = "v"
			}
			if s.want == "" { // the database compares it, since drivers spell values differently
				s.show, s.want = "CASE WHEN "+s.show+" THEN 'same' END", "same"
			}
			b.Expect("SELECT "+s.show+" FROM t WHERE k IN (-1, 1, 2, 200)", s.want, s.want, s.want, s.want)
			b.Expect("SELECT k FROM t WHERE v IS NULL", "-2")
			b.Exec("DELETE FROM t")
			b.refuse(records(bulk, "%d,"+quote(s.written))+"0,"+quote(s.bad), quoted, fmt.Sprint("line ", bulk+1))
		}
	})
}

// nullFor returns NULL in a sample's column, whose marker depends on whether it holds text.
func (b *bench) nullFor(s sample) string {
	for _, text := range []string{"CHAR", "TEXT", "ENUM", "SET", "MOOD", "SHORT", "CLOB"} {
		if strings.Contains(strings.ToUpper(s.typ), text) && !strings.HasPrefix(s.typ, "datetimeoffset") || s.typ == "JSON" {
			return "<none>"
		}
	}
	return ""
}

func TestArbitraryValuesComeBack(t *testing.T) {
	eachBench(t, everyKind, func(b *bench) {
		b.create("k INT PRIMARY KEY, d DECIMAL(14,4), " + b.pick(by{
			"sqlite":     "s TEXT, i BIGINT, f DOUBLE PRECISION, ts DATETIME, bin BLOB",
			"mysql":      "s TEXT, i BIGINT, f DOUBLE PRECISION, ts DATETIME(6), bin BLOB",
			"postgresql": "s TEXT, i BIGINT, f DOUBLE PRECISION, ts timestamp, bin bytea",
			"sqlserver":  "s nvarchar(max), i bigint, f float, ts datetime2(6), bin varbinary(max)",
			"oracle":     "s CLOB, i NUMBER(19), f BINARY_DOUBLE, ts TIMESTAMP(6), bin BLOB",
		}))
		if b.Family == "mysql" {
			b.SetGlobal("local_infile = 1")
		}
		letters := rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\\\"',\t\n\r N.\x00\x1a"))).Filter(func(r rune) bool { return r != 0 || b.kind != "postgresql" })
		var text strings.Builder
		var want []string
		proptest.Check(b.T, func(t *rapid.T) { // it only draws, so that one export takes them all
			for range 5 {
				s, i := rapid.StringOf(letters).Draw(t, "s"), rapid.Int64().Draw(t, "i")
				f, d := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "f")+0, float64(rapid.Int64Range(-1e14+1, 1e14-1).Draw(t, "d"))/1e4
				at, raw := time.UnixMicro(rapid.Int64Range(-3e16, 2e17).Draw(t, "at")).UTC(), rapid.SliceOf(rapid.Byte()).Draw(t, "raw")
				fmt.Fprintf(&text, "%d,%s,%d,%v,%.4f,%s,0x%x\n", len(want), quote(s), i, f, d, at.Format("2006-01-02 15:04:05.000000"), raw)
				want = append(want, fmt.Sprint([]any{s, i, f, d, at, hex.EncodeToString(raw)}))
			}
		})
		for _, options := range [][]string{nil, upsert, updateOnly} {
			b.export(text.String(), slices.Concat(quoted, options, []string{"--columns", "k,s,i,f,d,ts,bin"})...)
			answer, err := b.Query(b.Context(), "SELECT s, i, f, d, ts, bin FROM t ORDER BY k")
			if err != nil || len(answer.Rows) != len(want) {
				b.Fatalf("%d rows of %d (%v)", len(answer.Rows), len(want), err)
			}
			for k, row := range answer.Rows {
				f, _ := strconv.ParseFloat(row[2].Text, 64)
				d, _ := strconv.ParseFloat(row[3].Text, 64)
				at, _ := time.Parse(time.DateTime, row[4].Text)
				if got := fmt.Sprint([]any{row[0].Text, row[1].Text, f + 0, d, at, hex.EncodeToString([]byte(row[5].Text))}); got != want[k] {
					b.Fatalf("with %q\n got %q\nwant %q", options, got, want[k])
				}
			}
			b.Exec("UPDATE t SET s = '', i = 0, f = 0, d = 0, ts = NULL, bin = NULL")
		}
	})
}
