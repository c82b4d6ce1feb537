package logformat

import (
	"fmt"
	"slices"
	"strings"

	"logmill/internal/value"
)

// A template is a format string taken apart.
type template struct {
	lead      string
	variables []variable
}

func (t *template) literal(text string) {
	if len(t.variables) == 0 {
		t.lead += text
	} else {
		t.variables[len(t.variables)-1].after += text
	}
}

func (t *template) add(v variable) { t.variables = append(t.variables, v) }

// A variable is one value of a line, with the literal text that follows it.
type variable struct {
	name   string // as nginx calls it
	typ    value.Type
	scan   scan
	shape  shape
	after  string
	scale  int    // of a decimal or an epoch time: the digits of its unit above a millionth
	layout string // of a scanLayoutTime
	slot   int
}

// scan is the way to find a variable's end.
type scan uint8

const (
	scanFree       scan = iota // any text: ends at the first place from which the rest of the line fits
	scanQuoted                 // ends at the first quote that is not escaped
	scanWord                   // text without spaces
	scanHost                   // a word that ends at the colon before a port
	scanList                   // words joined by ", " or " : "
	scanInt                    // digits
	scanDecimal                // seconds; a list of them, from retried upstreams, is added up
	scanLogTime                // 03/Mar/2025:10:00:01 +0000
	scanLayoutTime             // any other calendar time
	scanEpochTime              // a count since 1970
)

// shape is the inner structure of a variable's text.
type shape uint8

const (
	plain   shape = iota
	request       // method, target and protocol
	target        // path and query
	query         // after a question mark, which is dropped
	user          // Apache writes an empty one as ""
)

// partNames names the slots that follow a variable's own.
var partNames = map[shape][]string{
	request: {"method", "protocol", "target", "path", "query"},
	target:  {"path", "query"},
}

// microDigits is the scale of durations and of the finest times.
const microDigits = 6

// newVariable returns the variable of an nginx name, with what is known of its values.
func newVariable(name string) variable {
	v := variable{name: name}
	switch name {
	case "remote_addr", "remote_host", "realip_remote_addr", "server_addr", "proxy_protocol_addr",
		"ident", "host", "server_name", "scheme", "request_method":
		v.scan = scanWord
	case "http_x_forwarded_for", "proxy_add_x_forwarded_for", "upstream_addr", "upstream_status",
		"upstream_response_length", "upstream_bytes_sent", "upstream_bytes_received":
		v.scan = scanList
	case "status", "original_status":
		v.scan, v.typ = scanInt, value.Type{Kind: value.Int, Width: 3}
	case "server_port", "remote_port":
		v.scan, v.typ = scanInt, value.Type{Kind: value.Int, Width: 5}
	case "body_bytes_sent", "bytes_sent", "bytes_transferred", "request_length",
		"connection", "connection_requests", "keepalive_requests", "pid":
		v.scan, v.typ = scanInt, value.Integer
	case "request_time", "connection_time", "gzip_ratio",
		"upstream_response_time", "upstream_connect_time", "upstream_header_time", "upstream_queue_time":
		v.scan, v.scale = scanDecimal, microDigits
		v.typ = value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: microDigits}
	case "time_local":
		v.scan, v.typ = scanLogTime, value.Type{Kind: value.Timestamp}
	case "time_iso8601":
		v.scan, v.typ, v.layout = scanLayoutTime, value.Type{Kind: value.Timestamp}, isoLayout
	case "msec":
		v.scan, v.typ, v.scale = scanEpochTime, value.Type{Kind: value.Timestamp, Scale: 3}, microDigits
	case "request":
		v.shape = request
	case "request_uri":
		v.shape = target
	case "remote_user":
		v.shape = user
	}
	return v
}

// joinRequests rebuilds a target or a request that a format logs in pieces, so that it is read like a whole one.
func joinRequests(variables []variable) []variable {
	variables = join(variables, "request_uri", "", "uri", "is_args", "args")
	variables = join(variables, "request_uri", "", "uri", "is_args", "query_string")
	variables = join(variables, "request_uri", "", "uri", "args")
	return join(variables, "request", " ", "request_method", "request_uri", "server_protocol")
}

// join replaces each run of the named pieces, with glue between them, by one variable.
func join(variables []variable, whole, glue string, pieces ...string) []variable {
	last := len(pieces) - 1
	for i := 0; i+last < len(variables); i++ {
		run := variables[i : i+last+1]
		if slices.EqualFunc(run, pieces, func(v variable, name string) bool {
			return v.name == name && (v.after == glue || name == pieces[last])
		}) {
			v := newVariable(whole)
			v.after = run[last].after
			variables = slices.Replace(variables, i, i+last+1, v)
		}
	}
	return variables
}

// chooseScans settles how each text variable ends, given its neighbours.
func chooseScans(lead string, variables []variable, verbatim bool) error {
	before := lead
	for i := range variables {
		v := &variables[i]
		var next variable
		if i+1 < len(variables) {
			next = variables[i+1]
		}
		switch {
		case v.after == "" && next.name != "":
			if v.typ.Kind != value.Text || next.name != "request_uri" && next.name != "uri" {
				return fmt.Errorf("nothing separates %s from %s, so lines cannot be read back: log a space between them", v.name, next.name)
			}
			v.scan = scanWord // as in $host$request_uri: it ends at the slash
		case v.typ.Kind != value.Text:
		case strings.HasSuffix(before, `"`) && strings.HasPrefix(v.after, `"`):
			if v.scan = scanQuoted; verbatim {
				v.scan = scanFree
			}
		case v.after == ":" && next.scan == scanInt:
			v.scan = scanHost
		}
		before = v.after
	}
	return nil
}
