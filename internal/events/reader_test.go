package events

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// declare takes `name type` pairs.
func declare(t testing.TB, kind Kind, fields ...string) *Format {
	f := &Format{Kind: kind, Text: rowfile.TextFormat{Quote: map[Kind]string{CSV: `"`}[kind], MySQLEscapes: true}}
	for _, pair := range fields {
		name, spelt, _ := strings.Cut(pair, " ")
		field, err := Declare(name, spelt)
		if err != nil {
			t.Fatal(err)
		}
		f.Declared = append(f.Declared, field)
	}
	return f
}

// read returns a line for each event or reject, in Berlin's time.
func read(f *Format, text string) string {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	var r *Reader
	var found []string
	slots := make([]int, len(f.Declared))
	for i := range slots {
		slots[i] = i
	}
	r = f.NewReader(slots, berlin, nil, Sink{
		Event: func([]byte, int64) {
			var values []string
			for slot, field := range f.Declared {
				if values = append(values, string(r.Record.Text[slot])); field.Type.Kind != value.Text && r.Record.Number[slot] != value.Missing {
					values[slot] = string(field.Type.AppendValue(nil, r.Record.Number[slot]))
				}
			}
			found = append(found, strings.Join(values, "|"))
		},
		Reject: func(_ []byte, _ int64, reason string) { found = append(found, "rejected: "+reason) },
		Block:  func(int) error { return nil },
	})
	if err := r.ReadAll(strings.NewReader(text)); err != nil {
		return err.Error()
	} else if int(r.Lines-r.Blank) != len(found) {
		return fmt.Sprint(r.Lines, " lines and ", r.Blank, " blank ones do not add up")
	}
	return strings.Join(found, "\n")
}

func expect(t *testing.T, f *Format, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got := read(f, text)
		if part, loose := strings.CutPrefix(want, "~"); got != want && (!loose || !strings.Contains(got, part)) {
			t.Errorf("%.200q gives %.200q, want %q", text, got, want)
		}
	}
}

func TestJSON(t *testing.T) {
	expect(t, declare(t, JSON, "ua text", "a.id int", "up float", "ok bool"), map[string]string{
		`{"ua":"caf\xC3\xA9 \x22app\x22","a":{"id":"200"},"up":"-"}`:                   `café "app"|200||`,
		` { "x" : [1, {"ua": "no"}, "]"], "a.id" : 7.0, "u\u0061":"\ud83d\udeb2\\" } `: `🚲\|7||`,
		`{"ua":{"k":[1]},"a":null,"up":-1.5e-3,"ok":true}` + "\r\n\n{}":                "{\"k\":[1]}||-0.0015|1\n|||",
		`{"ua":null,"up":NaN,"ok":"no"}`:                                               "|||0",
		`{"a":{"id":1.5}}`:                                                             "~a.id is \"1.5\": it has more than the 0 decimal places",
		`{"a":{"id":9223372036854775808}}`:                                             "~does not fit",
		`{"ua":"a","up":1`:                                                             "~cut short", `{"ua":"a\"}`: "~cut short", `{}{}`: "~not one JSON object", `[{}]`: "~not one", `{"ua":}`: "~not one",
		`{"x":` + strings.Repeat("[", 500_000): "~not one",
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"s":"a\u00e9\n\ud83d\udeb2","x":[{"s":1}],"y":-1e5}`, `{"s":"\`, `{"s":"\ud83d"}`, `{"":0,"s":"\x4"}`} {
		f.Add(seed)
	}
	format := declare(f, JSON, "s text")
	f.Fuzz(func(t *testing.T, line string) {
		got := read(format, line)
		var object map[string]json.RawMessage
		var want string
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n") || strings.Count(line, "[")+strings.Count(line, "{") > maxDepth ||
			json.Unmarshal([]byte(line), &object) != nil || json.Unmarshal(object["s"], &want) != nil || strings.Contains(want, "\uFFFD") || want == "-" {
			return
		}
		if got != want {
			t.Errorf("got %q, and the library %q", got, want)
		}
	})
}

func FuzzALineReadsTheSameAfterAnother(f *testing.F) {
	const first = `{"s":"a","o":{"n":1,"x":[1]},"z":2}`
	for _, second := range []string{
		first + "x", first[:20], `{"s":"b\"","o":{"n": 2,"x":{}},"z":2}`, `{"s":{"n":3},"o":{"n":null,"x":"s"},"z":2}`, `{"s":"a","o":{"n":"x","x":0},"z":2}`, `{"s":"a"}`,
	} {
		f.Add(first, second)
		f.Add(second, first)
	}
	format := declare(f, JSON, "s text", "o.n int")
	f.Fuzz(func(t *testing.T, first, second string) {
		if !strings.HasPrefix(first, "{") || !strings.HasPrefix(second, "{") {
			return
		}
		if got, want := read(format, first+"\n"+second), read(format, first)+"\n"+read(format, second); got != want {
			t.Errorf("together they give %q, and apart %q", got, want)
		}
	})
}

func TestDelimitedTextAsPeopleSaveIt(t *testing.T) {
	const both = "ana|1.50\n#2|-0.05"
	csv := declare(t, CSV, "name text", "amount decimal(4,2)")
	expect(t, csv, map[string]string{
		"ana,1.5\n#2,-.05": both, "name,amount\nana,1.5\nname,amount\n#2,-0.050\n": both, "\uFEFFAmount,x,\"Name\"\r\n1.5,,ana\r\n,,\r\n\r\n -5e-2 ,,#2\r\n": both,
		"sep=;\nname;amount\rana;1.5\r#2;-0.05": both, "# made today\nana\t1.5\n#2\t-0.05": both, "#name,amount\n\"ana\",\"+1.5\",\n#2,-0.05": both,
		"\"a \"\"b\"\",\r\n\r\nc\",\\N\nnull,null": "a \"b\",\n\nc|\nnull|",
		"a,1\n\"b,2\nc,3\n\"d\",4":                 "a|1.00\nrejected: it opens a quote or ends in an escape, and the lines that follow do not make it a record\nc|3.00\nd|4.00",
		"a,1\nb,c,2":                               "~it has 3 fields, where 2", "name;amount\na;1,5": "~no other separator", "a,1.505": "~decimal places", "a,100": "~4 digits",
	})
	expect(t, declare(t, CSV, "n int", "a text", "b text"), map[string]string{
		"n, b, a\n1, \"x\", y\n2,\" z\",  w": "1|y|x\n2| w| z", "1, x, y": "1| x| y", "7;;\n8;x;y": "7||\n8|x|y",
		"Sales,,\n,,\nn,b,a\n1,x,y": "~\n1|y|x",
	})
	expect(t, declare(t, CSV, "a text", "b text", "c text"), map[string]string{"a,b,see\n1,2,3": "~has no field c"})
	csv.Text.Escape, csv.Text.Field, csv.Null = `\`, "\x01", new("null")
	expect(t, csv, map[string]string{"null\x01null\na\\\x01\\\\\\\nb\x011": "|\na\x01\\\nb|1.00"})
}

func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{"t,n\n\"a\nb\",1", "\"\n\"\"\n#\"\\", ";;\nsep=;\n\x00"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		format := declare(t, CSV, "t text", "n decimal(5,1)", "at time", "f float")
		format.Text.Escape = map[bool]string{true: `\`}[escapes]
		if got := read(format, text); strings.HasSuffix(got, "do not add up") {
			t.Error(got)
		}
	})
}

func TestSpellingsOfTime(t *testing.T) {
	const want = "2025-03-03 10:00:01"
	cases := map[string]string{
		"2025-03-03T10:00:01.25Z\n2025-03-03T10:00:59Z\n2025-03-03T10:00:59+01:00": want + ".250000\n2025-03-03 10:00:59\n2025-03-03 09:00:59",
		"1740996001.5": want + ".500000", "2025-03-03": "2025-03-02 23:00:00", "20250303": "2025-03-02 23:00:00",
		"03/04/2025 10:00": "~give the type a layout", "45719.5": "~only one way", "2025-02-30 10:00:00": "~no such date", "0001-01-01T00:00:00Z": "~no such date",
	}
	for _, spelt := range []string{
		"2025-03-03T10:00:01Z", "2025-03-03 11:00:01", "2025-03-03 11:00:01.0", "2025-03-03T15:45:01+0545", "2025-03-03 10:00:01 UTC", "03/Mar/2025:10:00:01 +0000",
		"2025/03/03 11:00:01", "20250303T100001Z", "20250303110001", "Mon, 03 Mar 2025 10:00:01 GMT", "1740996001", "1740996001000", "1740996001000000", "1740996001000000000",
	} {
		cases[spelt] = want
	}
	expect(t, declare(t, TSV, "at time"), cases)
	expect(t, declare(t, TSV, "at time(%d.%m.%Y %H:%M)", "on date"), map[string]string{"03.04.2025 12:00\t2025-03-03T23:30:00Z": "2025-04-03 10:00:00|2025-03-04"})
}
