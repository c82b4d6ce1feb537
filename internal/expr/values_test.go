package expr

import (
	"strings"
	"testing"

	"logmill/internal/value"
)

// evaluate gives the text of an expression of x, which is text, and of some numbers.
func evaluate(source, x string) (string, error) {
	fields := map[string]value.Field{
		"x": {}, "n": {Type: value.Integer, Slot: 1}, "none": {Type: value.Integer, Slot: 2}, "price": {Type: decimal(2), Slot: 3},
		"f": {Type: value.Double, Slot: 4}, "a.b-c": {Type: value.Boolean, Slot: 5},
	}
	e, err := (&Scope{Fields: fields}).Compile("text(" + source + ")")
	if err != nil {
		return "", err
	}
	record := &value.Record{Text: [][]byte{[]byte(x)}, Number: []int64{0, 404, value.Missing, -1995, value.FromFloat(0.25), 1}}
	text := e.Text()(record)
	return string(text), record.Err
}

func TestValues(t *testing.T) {
	const firefox, proxies = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0", `"198.51.100.0/24"`
	for _, c := range [][3]string{
		{"n + price * 2", "", "364.10"}, {"0.1 + 0.2", "", "0.3"}, {"n / 8", "", "50.5"}, {"n / 0", "", ""}, {"n % 100 - f", "", "3.75"}, {"n + none", "", ""},
		{"round(price, 1)", "", "-20.0"}, {"floor(price)", "", "-20"}, {"abs(price)", "", "19.95"}, {"round(f * 10)", "", "3"}, {"floor(-f)", "", "-1"},
		{"none ?? 1.5", "", "1.5"}, {`x ?? "direct"`, "", "direct"}, {"n > 400 ? price : n", "", "-19.95"}, {"n < 400 ? n : nil", "", ""}, {"f < 0.3", "", "1"},
		{"n in 400..404", "", "1"}, {"n not in [200, 404]", "", "0"}, {`x in ["GET", "HEAD"]`, "HEAD", "1"}, {"none in [1, nil]", "", "1"}, {"200 <= n < 300", "", "0"},
		{`a["b-c"] and field("a.b-c") == true`, "", "1"}, {`x + "-" + text(n)`, "a", "a-404"}, {"int(x) + float(x)", "7", "14"}, {"int(x)", "7a", ""},
		{"x matches `^/u/\\d+$`", "/u/12", "1"}, {`x contains "-"`, "a", "0"}, {`x not startsWith "/api"`, "/api/x", "0"}, {`x endsWith ".js"`, "a.js", "1"},
		{`extract(x, "^/u/([a-z]+)")`, "/u/ana/x", "ana"}, {"lower(x)", "/CAFÉ\xE9", "/café\xE9"}, {"upper(x)", "é", "É"}, {"len(x)", "é🚲", "2"},
		{"segment(x, 2)", "//a/b/c", "b"}, {"segment(x, -1)", "/a/b/", "b"}, {"segment(x, 3)", "/a/b", ""}, {"segment(x, -3)", "/a/b", ""},
		{"template(x)", "/item/42/v2/550e8400-e29b-41d4-a716-446655440000/", "/item/:id/v2/:id/"},
		{`template(x, "/item", "/item/:id", "/*")`, "/item/red", "/item/:id"}, {`template(x, "/item/:id", "/s/*")`, "/item/1/x", ""},
		{`param(x, "q")`, "aq=1&q=caf%C3%A9+x&q=2", "café x"}, {`param(x, "q")`, "https://h/p?q=1#top", "1"}, {`param(x, "q")`, "next=/p?q=1", ""},
		{"url_decode(x)", "/caf%E9/100%/a+b/%F0%9F%9A%B2%2F", "/caf%E9/100%/a+b/🚲/"},
		{"host(x)", "https://u:p@WWW.Example.com:8443/a?b=//c", "www.example.com"}, {"host(x)", "http://[::1]/", "[::1]"}, {"host(x)", "/a?u=http://b", ""},
		{"status_class(n)", "", "4xx"}, {"status_class(none)", "", ""},
		{"address(x)", "::ffff:192.0.2.16", "192.0.2.16"}, {"address(x)", "2001:DB8:0:0:0:0:0:7", "2001:db8::7"}, {"address(x)", "2001:db8::7%eth1", "2001:db8::7"},
		{"address(x)", "[2001:db8::7]:80", "2001:db8::7"}, {"address(x)", "1.2.3.4.example", "1.2.3.4.example"},
		{"mask(x)", "192.0.2.16:80", "192.0.2.0"}, {"mask(x, 16, 32)", "2001:db8:1::7", "2001:db8::"}, {"mask(x)", "pc1.example", ""},
		{`in_range(x, "10.0.0.0/8", "fc00::/7")`, "::ffff:10.1.2.3", "1"}, {`in_range(x, "10.0.0.0/8")`, "110.0.0.1", "0"},
		{`real_client("198.51.100.1", x, ` + proxies + ")", "unknown, 203.0.113.9, 198.51.100.2", "203.0.113.9"},
		{`real_client("198.51.100.1", x, ` + proxies + ")", "unknown, 198.51.100.2", "198.51.100.2"},
		{`real_client("192.0.2.1", x, ` + proxies + ")", "203.0.113.9", "192.0.2.1"},
		{`browser(x) + " " + os(x)`, firefox, "Firefox Linux"}, {"is_robot(x)", firefox, "0"}, {"is_robot(x)", "curl/8.11.0", "1"}, {"is_robot(x)", "", "0"},
		{"is_robot(x)", "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://bot.example/about)", "1"},
	} {
		if got, err := evaluate(c[0], c[1]); got != c[2] || err != nil {
			t.Errorf("%s of %q is %q (%v), want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestWhatHasNoValueIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		"n * 9000000000000000000": "does not fit", "price + 9000000000000000000": "does not fit", "round(f * 1e30)": "does not fit", "n + 9223372036854775807": "does not fit",
		"x + n": "two numbers", "n > 1 ? x : n": "one type", `x matches "("`: "RE2", `x in "a"`: "write a list", `n in ["a"]`: "cannot compare",
		`in_range(x, "10.0.0/8")`: "not a range", "in_range(x)": "write in_range(", "segment(x)": "write segment(", "lower(n)": "write lower(", "lower(x, x)": "write lower(",
	} {
		if _, err := evaluate(source, "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", source, err, want)
		}
	}
}
