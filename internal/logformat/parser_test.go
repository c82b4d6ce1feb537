package logformat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"logmill/internal/proptest"
	"logmill/internal/value"
)

type fields = map[string]string

// parse returns every field of a line as text, with a missing one empty, or else the reason for rejecting it.
func parse(format, line string) (fields, error) {
	f, err := Compile(format)
	if err != nil {
		return nil, err
	}
	var slots []int
	for _, field := range f.Fields() {
		slots = append(slots, field.Slot)
	}
	p := f.NewParser(slots, time.FixedZone("EET", 2*3600))
	if !p.Parse([]byte(line)) {
		return nil, fmt.Errorf("rejected: %s", p.Reason())
	}
	got := fields{}
	for name, field := range f.Fields() {
		if got[name] = string(p.Record.Text[field.Slot]); field.Type.Kind != value.Text && p.Record.Number[field.Slot] != value.Missing {
			got[name] = string(field.Type.AppendNumber(nil, p.Record.Number[field.Slot]))
		}
	}
	return got, nil
}

func expect(t *testing.T, format, line string, want fields) {
	t.Helper()
	got, err := parse(format, line)
	if err != nil {
		t.Fatalf("%s\n%s\n%v", format, line, err)
	}
	for name, text := range want {
		if value, ok := got[name]; !ok || value != text {
			t.Errorf("%s\n%s is %q (a field: %t), want %q", line, name, value, ok, text)
		}
	}
}

const (
	stamp    = "[03/Mar/2025:10:00:01 +0000]"
	start    = "192.0.2.1 - - " + stamp
	plain200 = start + ` "GET /a?b=1 HTTP/1.1" 200 512`
)

func TestNamedFormats(t *testing.T) {
	want := fields{
		"client": "192.0.2.1", "ident": "", "user": "", "time": "2025-03-03 10:00:01", "request": "GET /a?b=1 HTTP/1.1",
		"method": "GET", "target": "/a?b=1", "path": "/a", "query": "b=1", "protocol": "HTTP/1.1", "status": "200", "bytes": "512",
	}
	expect(t, "common", plain200, want)
	expect(t, "common", plain200+` "extra" 17`, want)
	want["referer"], want["agent"] = "https://r.example/", "a b"
	expect(t, "combined", plain200+` "https://r.example/" "a b"`, want)
	expect(t, "combined", plain200+` "https://r.example/" "a b" "203.0.113.9"`, want)
	want["vhost"], want["port"] = "www.example", "443"
	expect(t, "vhost_combined", "www.example:443 "+plain200+` "https://r.example/" "a b"`, want)
	expect(t, "vhost_combined", "2001:db8::1:80 "+plain200+` "-" "-"`, fields{"vhost": "2001:db8::1", "port": "80"})
}

func TestEscapes(t *testing.T) {
	for logged, want := range map[string]string{
		`Slate 8\" reader`: `Slate 8" reader`, `Slate 8\x22 reader`: `Slate 8" reader`, `dir\\`: `dir\`, `\\\"`: `\"`, `\" \"`: `" "`,
		`x\ty\nz\\`: "x\ty\nz\\", `\\N`: `\N`, `caf\xC3\xa9`: "café", `\xe9`: "\xe9", `\u0001\/`: "\x01/", `\q\xZZ\x4`: `\q\xZZ\x4`, `-`: "", ``: "",
	} {
		expect(t, "combined", plain200+` "`+logged+`" "`+logged+`"`, fields{"referer": want, "agent": want})
	}
}

func TestMalformedRequestsAreHits(t *testing.T) {
	for request, want := range map[string][4]string{
		`-`: {}, ``: {}, `PO`: {}, `GET `: {}, `GET  HTTP/1.1`: {}, `\x16\x03\x01\x00\xA1\x01 \x00\x9D`: {}, `\n`: {},
		`SSH-2.0-OpenSSH_9.2 Debian`: {}, `t3 12.1.2`: {}, `EHLO mail.example`: {}, `- - -`: {},
		`GET /alive`: {"GET", "/alive", "", ""},
		`GET /files/annual report.pdf?v=2 HTTP/1.1`: {"GET", "/files/annual report.pdf", "v=2", "HTTP/1.1"},
		`GET /no protocol`:                          {"GET", "/no protocol", "", ""},
		`GET  /spaced  HTTP/1.0`:                    {"GET", "/spaced", "", "HTTP/1.0"},
		`CONNECT example.net:443 HTTP/1.1`:          {"CONNECT", "example.net:443", "", "HTTP/1.1"},
		`OPTIONS * HTTP/2`:                          {"OPTIONS", "*", "", "HTTP/2"},
		`M-SEARCH /100%?a?b HTTP/1.1`:               {"M-SEARCH", "/100%", "a?b", "HTTP/1.1"},
		`GET /tag/%F0%9F%9A%B2/\"q\" HTTP/3.0`:      {"GET", `/tag/%F0%9F%9A%B2/"q"`, "", "HTTP/3.0"},
		`GET http://proxy.example/x?y=1 HTTP/1.1`:   {"GET", "http://proxy.example/x", "y=1", "HTTP/1.1"},
	} {
		expect(t, "combined", start+` "`+request+`" 408 - "-" "-"`,
			fields{"method": want[0], "path": want[1], "query": want[2], "protocol": want[3], "status": "408", "bytes": ""})
	}
}

func TestClientsAndUsers(t *testing.T) {
	const rest = " " + stamp + ` "GET / HTTP/1.1" 200 1`
	for _, client := range []string{"::ffff:192.0.2.16", "2001:DB8:0:0:0:0:0:7", "2001:db8::7%eth1", "[2001:db8::7]:443", "host.example", "unix:"} {
		expect(t, "common", client+" - -"+rest, fields{"client": client})
	}
	for logged, want := range map[string]string{"Ana de Luz": "Ana de Luz", "j.doe": "j.doe", `""`: "", "a [b] c": "a [b] c", "-x": "-x", "x " + stamp: "x " + stamp, `DOM\\ana`: `DOM\ana`} {
		expect(t, "common", "192.0.2.14 - "+logged+rest, fields{"client": "192.0.2.14", "user": want})
	}
}

func TestTimes(t *testing.T) {
	for logged, want := range map[string]string{
		"26/Oct/2025:02:30:00 +0200": "2025-10-26 00:30:00", "26/Oct/2025:02:30:00 +0100": "2025-10-26 01:30:00",
		"26/Oct/2025:06:15:00 +0545": "2025-10-26 00:30:00", "31/Dec/2024:23:00:00 -0930": "2025-01-01 08:30:00",
		"31/Dec/2016:23:59:60 +0000": "2016-12-31 23:59:59", "29/feb/2024:00:00:00 +0000": "2024-02-29 00:00:00",
		"3/Mar/2025:10:00:01 +0000": "2025-03-03 10:00:01", "03/Mar/2025:10:00:01.789 +01:00": "2025-03-03 09:00:01",
		"2025-03-03T10:00:01Z": "2025-03-03 10:00:01", "03/Mar/2025:10:00:01": "2025-03-03 08:00:01",
	} {
		expect(t, "common", `h - - [`+logged+`] "-" 200 1`, fields{"time": want})
	}
}

func TestTimeAgreesWithTheLibrary(t *testing.T) {
	f, _ := Compile("%t")
	p := f.NewParser(nil, time.UTC) // shared, so that its memory of days is tested too
	proptest.Check(t, func(t *rapid.T) {
		for range 50 {
			zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarters"))
			at := time.Unix(rapid.Int64Range(-1e9, 5e9).Draw(t, "seconds"), 0).In(zone)
			if !p.Parse([]byte(at.Format("["+logTimeLayout+"]"))) || p.Record.Number[0] != at.UnixMicro() {
				t.Fatalf("%v is read as %v", at, time.UnixMicro(p.Record.Number[0]))
			}
		}
	})
}

func TestMalformedLinesAreRejected(t *testing.T) {
	const tail = ` "GET / HTTP/1.1" 200 1 "-" "-"`
	for line, reason := range map[string]string{
		"not a log line":                               "column 7: expected user",
		plain200:                                       "expected bytes (integer), then ' \"'",
		plain200 + ` "-" "cut sho`:                     "expected agent",
		plain200 + ` "-" "cut\"`:                       "expected agent",
		plain200 + ` "-" "-"` + plain200:               "expected the end of the line",
		"www.example:80 " + start + tail:               "expected user",
		"203.0.113.9, " + start + tail:                 "expected user",
		start + ` "GET / HTTP/1.1" 2000 1 "-" "-"`:     "expected status",
		start + ` "GET / HTTP/1.1" 200 -5 "-" "-"`:     "expected bytes",
		start + ` "GET / HTTP/1.1" 200 1e3 "-" "-"`:    "expected bytes",
		start + ` "-" 200 9223372036854775808 "-" "-"`: "expected bytes",
		`h - - [30/Feb/2025:10:00:01 +0000]` + tail:    "expected time",
		`h - - [03/Mar/2025:24:00:01 +0000]` + tail:    "expected time",
		`h - - [03/Mar/2025:10:6::01 +0000]` + tail:    "expected time",
		`h - - [03/Mar/0001:10:00:01 +0100]` + tail:    "expected time",
	} {
		if _, err := parse("combined", line); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s\ngives %v, want %s", line, err, reason)
		}
	}
}

func TestPastedFormats(t *testing.T) {
	const main = plain200 + ` "-" "curl" "unknown, 203.0.113.9"`
	forwarded := fields{"path": "/a", "agent": "curl", "forwarded_for": "unknown, 203.0.113.9", "http_x_forwarded_for": "unknown, 203.0.113.9", "bytes": "512"}
	for _, c := range []struct {
		format, line string
		want         fields
	}{
		{`LogFormat "%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\" \"%{X-Forwarded-For}i\"" proxied`, main, forwarded},
		{`"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \` + "\n" + `\"%{User-agent}i\" \"%!200,304{X-Forwarded-For}i\""`, main, forwarded},
		{`%h %l %u %t \"%r\" %s %B \"%{Referer}i\" \"%{User-Agent}i\" \"%{X-Forwarded-For}i\"`, main, forwarded},
		{`log_format  main  '$remote_addr - $remote_user [$time_local] "$request" '
			'$status $body_bytes_sent "$http_referer" '
			'"$http_user_agent" "$http_x_forwarded_for"';`, main, forwarded},
		{`$remote_addr - $remote_user [$time_local] "$request" $status ${bytes_sent} "$http_referer" "$http_user_agent" "$http_x_forwarded_for"`, main, forwarded},
		{`"%h" "%r" "%>s"`, `"h" "GET / HTTP/1.1" "200"`, fields{"client": "h", "status": "200"}},
		{`"$remote_addr" "$status"`, `"h" "200"`, fields{"client": "h", "status": "200"}},
		{`%{X-Forwarded-For}i %l %u %t`, "203.0.113.9, 198.51.100.2 - - " + stamp, fields{"forwarded_for": "203.0.113.9, 198.51.100.2"}},
		{`%a:%{remote}p %s %>s %D %{X-Request-ID}i 100%%`, `::1:5000 401 200 1500 a b 100%`, fields{"client": "::1", "remote_port": "5000", "status": "200", "duration": "0.001500", "http_x_request_id": "a b"}},
		{`%{ms}T %V`, `1500 v`, fields{"duration": "1.500000", "vhost": "v"}},
		{`%T\t%U\t%q\t%{sid}C`, "2\t/a b\t?x=1\t-", fields{"duration": "2.000000", "path": "/a b", "query": "x=1", "cookie_sid": ""}},
		{`"%m %U%q %H" %>s`, `"GET /a b?c HTTP/1.1" 200`, fields{"method": "GET", "path": "/a b", "query": "c", "protocol": "HTTP/1.1"}},
		{`%r %>s %b`, `GET /a 1 HTTP/1.1 200 5`, fields{"path": "/a 1", "bytes": "5"}},
		{`%{%Y-%m-%d %H:%M:%S}t %>s`, `2025-03-03 10:00:01 200`, fields{"time": "2025-03-03 08:00:01"}},
		{`[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %>s`, `[03/Mar/2025 10:00:01.250 -0100] 200`, fields{"time": "2025-03-03 11:00:01.250"}},
		{`%{end:%A %e %B %Y %r %Z}t %>s`, `Wednesday  3 September 2025 01:00:01 PM GMT 200`, fields{"time": "2025-09-03 13:00:01"}},
		{`%{sec}t.%{usec_frac}t`, `1740996001.000042`, fields{"time": "2025-03-03 10:00:01.000042"}},
		{`%{msec}t`, `1740996001250`, fields{"time": "2025-03-03 10:00:01.250"}},
		{`$msec|$scheme://$host$request_uri|$request_time`, `1740996001.250|https://v.example/a?b|0.004`, fields{"time": "2025-03-03 10:00:01.250", "vhost": "v.example", "path": "/a", "duration": "0.004000"}},
		{`$time_local $uri$is_args$args`, `03/Mar/2025:10:00:01 +01:00 /a?b`, fields{"time": "2025-03-03 09:00:01", "query": "b"}},
		{`$upstream_addr $upstream_status $upstream_response_time $status`, `a:1, b:2 : c:3 502, 504 : 200 0.001, - : 0.200 200`,
			fields{"upstream_addr": "a:1, b:2 : c:3", "upstream_status": "502, 504 : 200", "upstream_response_time": "0.201000"}},
		{`{"ts":"$time_iso8601","status":"$status","ua":"$http_user_agent","up":"$upstream_response_time"}`,
			`{"ts":"2025-03-03T10:11:00+00:00","status":"200","ua":"caf\xC3\xA9 \x22app\x22","up":"-"}`,
			fields{"time": "2025-03-03 10:11:00", "status": "200", "agent": `café "app"`, "upstream_response_time": ""}},
		{`log_format j escape=json '{"ua":"$http_user_agent","up":"$upstream_response_time","n":$status}';`, `{"ua":"a\"\u001B","up":"","n":200}`,
			fields{"agent": "a\"\x1b", "upstream_response_time": "", "status": "200"}},
		{`log_format raw escape=none '"$http_user_agent" $status';`, `"8" tab\x22\" 200`, fields{"agent": `8" tab\x22\`}},
	} {
		expect(t, c.format, c.line, c.want)
	}
}

func TestBadFormats(t *testing.T) {
	for format, want := range map[string]string{
		"combind": `did you mean "combined"?`, "%h %Y": "%Y: not an Apache log directive", "%h%u": "nothing separates", "%{%U}t": "cannot be read back",
	} {
		if _, err := Compile(format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", format, err, want)
		}
	}
	if _, err := parse("%{%F %T %Z}t", "2025-03-03 10:00:01 PST"); err == nil {
		t.Error("an abbreviation from another zone was taken for UTC")
	}
}

func TestAdvice(t *testing.T) {
	f, _ := Compile(`%h`)
	for line, want := range map[string]string{
		plain200: "`format: common`", plain200 + ` "-" "-"`: "`format: combined`", "v:80 " + plain200 + ` "-" "-"`: "`format: vhost_combined`",
		"v " + plain200: "`format: '%v %h", "1\x009\x002\x00": "not UTF-8", "junk": "no named format fits",
	} {
		if got := f.Advice([][]byte{[]byte(line)}); !strings.Contains(got, want) {
			t.Errorf("%s\ngets %q, want %s", line, got, want)
		}
	}
}

func TestParsingAllocatesNothing(t *testing.T) {
	f, _ := Compile("combined")
	p := f.NewParser([]int{f.Fields()["path"].Slot, f.Fields()["agent"].Slot}, time.UTC)
	line := []byte(plain200 + ` "-" "a \"b\""`)
	if n := testing.AllocsPerRun(100, func() { p.Parse(line) }); n != 0 {
		t.Errorf("a line takes %v allocations", n)
	}
}

// FuzzParse looks for panics, and for an outcome that depends on which fields are wanted.
func FuzzParse(f *testing.F) {
	f.Add("combined", plain200+` "-" "a\x22"`)
	f.Add(`$host$request_uri $upstream_addr $request_time $msec`, "h/a b, c 0.1, 2 17.5")
	f.Add(`%{%F %T}t.%{msec_frac}t %v:%p %u`, "2025-03-03 10:00:01.250 v:1 u")
	f.Fuzz(func(t *testing.T, format, line string) {
		_, err := parse(format, line)
		if compiled, bad := Compile(format); bad == nil && compiled.NewParser(nil, time.FixedZone("EET", 7200)).Parse([]byte(line)) != (err == nil) {
			t.Errorf("with all fields wanted the outcome is %v; with none, it differs", err)
		}
	})
}
