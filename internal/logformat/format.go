// Package logformat turns the lines of an access log into fields.
//
// An Apache LogFormat or nginx log_format string is read into variables, each with the literal text that follows it.
// A Parser walks those over a line, checking all of them but extracting only the fields that the job uses.
package logformat

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"logmill/internal/suggest"
	"logmill/internal/value"
)

const common = `%h %l %u %t "%r" %>s %b`

// named lists the named formats, the most demanding first.
var named = []struct{ name, text string }{
	{"vhost_combined", `%v:%p ` + common + ` "%{Referer}i" "%{User-Agent}i"`},
	{"combined", common + ` "%{Referer}i" "%{User-Agent}i"`},
	{"common", common},
}

// A Format is a compiled log format. It is safe for concurrent use; its Parsers are not.
type Format struct {
	source    string
	lead      string // the literal text before the first variable
	variables []variable
	fields    map[string]value.Field
	slots     int
	open      bool // whether a line may go on past the format's end
	verbatim  bool // whether values are written without escapes
}

// Compile reads the name of a format, or a format string, alone or inside its Apache or nginx directive.
func Compile(source string) (*Format, error) {
	f := &Format{source: strings.TrimSpace(source)}
	text := f.source
	var names []string
	for _, n := range named {
		if names = append(names, n.name); n.name == text {
			text, f.open = n.text, true
		}
	}
	text, f.verbatim = unwrap(text)
	read := readApache
	switch {
	case nginxVariable.MatchString(text) && !strings.HasPrefix(f.source, "LogFormat"):
		read = readNginx
	case !strings.Contains(text, "%"):
		return nil, fmt.Errorf("unknown format %q: paste a LogFormat or log_format string, or %s", text, suggest.Among(text, names))
	}
	var t template
	if err := read(&t, text); err != nil {
		return nil, err
	}
	if len(t.variables) == 0 {
		return nil, errors.New("the format has no fields: paste the whole LogFormat or log_format string")
	}
	f.lead, f.variables = t.lead, joinRequests(joinTimes(t.variables))
	if err := chooseScans(f.lead, f.variables, f.verbatim); err != nil {
		return nil, err
	}
	f.nameFields()
	return f, nil
}

// String returns the format as the job gave it.
func (f *Format) String() string { return f.source }

// Fields returns the fields of a line, by name. The caller must not change the map.
func (f *Format) Fields() map[string]value.Field { return f.fields }

// aliases gives each common field the variables that can supply it, the best first.
var aliases = map[string][]string{
	"client":        {"remote_addr", "remote_host"},
	"user":          {"remote_user"},
	"time":          {"time_local", "time_iso8601", "msec"},
	"method":        {"request_method"},
	"target":        {"request_uri"},
	"path":          {"uri"},
	"query":         {"args", "query_string"},
	"protocol":      {"server_protocol"},
	"status":        {"original_status"},
	"bytes":         {"body_bytes_sent", "bytes_sent"},
	"referer":       {"http_referer"},
	"agent":         {"http_user_agent"},
	"vhost":         {"host", "server_name", "http_host"},
	"port":          {"server_port"},
	"duration":      {"request_time"},
	"forwarded_for": {"http_x_forwarded_for", "proxy_add_x_forwarded_for"},
}

// nameFields gives every variable its slots, and every slot its names.
func (f *Format) nameFields() {
	f.fields = map[string]value.Field{}
	name := func(name string, field value.Field) {
		if _, taken := f.fields[name]; !taken {
			f.fields[name] = field
		}
	}
	for i := range f.variables {
		v := &f.variables[i]
		v.slot = f.slots
		for _, part := range append([]string{v.name}, partNames[v.shape]...) {
			name(part, value.Field{Type: v.typ, Slot: f.slots})
			f.slots++
		}
	}
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		for _, source := range aliases[alias] {
			if field, ok := f.fields[source]; ok {
				name(alias, field)
			}
		}
	}
}

// IsCommonField reports whether some formats have a field of this name.
func IsCommonField(name string) bool {
	_, ok := aliases[name]
	return ok
}
