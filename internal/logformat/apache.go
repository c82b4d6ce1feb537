package logformat

import (
	"fmt"
	"regexp"
	"strings"
)

// apacheField matches a directive: its conditions and modifiers, its argument, and its letter.
var apacheField = regexp.MustCompile(`%([<>!\d,]*)(?:\{([^}]*)\})?[<>]?(\^..|.?)`)

// apacheNames gives the nginx name of each directive, looked up with its argument and then without.
var apacheNames = map[string]string{
	"a": "remote_addr", "{c}a": "realip_remote_addr", "h": "remote_host", "A": "server_addr",
	"b": "body_bytes_sent", "B": "body_bytes_sent", "O": "bytes_sent", "I": "request_length", "S": "bytes_transferred",
	"f": "request_filename", "H": "server_protocol", "k": "keepalive_requests", "l": "ident", "L": "log_id",
	"m": "request_method", "p": "server_port", "{remote}p": "remote_port", "P": "pid", "{tid}P": "tid", "{hextid}P": "tid",
	"q": "args", "r": "request", "R": "handler", "s": "original_status", "u": "remote_user", "U": "uri",
	"v": "server_name", "V": "host", "X": "connection_status", "D": "request_time", "T": "request_time",
	"^FB": "first_byte_time",
}

// apachePrefixes starts the name of each directive that logs a named header or variable.
var apachePrefixes = map[string]string{
	"i": "http_", "o": "sent_http_", "C": "cookie_", "e": "env_", "n": "note_", "x": "", "c": "ssl_",
	"^ti": "trailer_", "^to": "sent_trailer_",
}

var notInName = regexp.MustCompile(`\W`)

func readApache(t *template, text string) error {
	end := 0
	for _, at := range apacheField.FindAllStringIndex(text, -1) {
		t.literal(text[end:at[0]])
		end = at[1]
		m := apacheField.FindStringSubmatch(text[at[0]:end])
		if err := readApacheField(t, m[1], m[2], m[3]); err != nil {
			return fmt.Errorf("%s: %w", m[0], err)
		}
	}
	t.literal(text[end:])
	return nil
}

func readApacheField(t *template, modifiers, argument, letter string) error {
	if prefix, ok := apachePrefixes[letter]; ok && argument != "" {
		t.add(newVariable(prefix + notInName.ReplaceAllString(strings.ToLower(argument), "_")))
		return nil
	}
	name, ok := apacheNames["{"+argument+"}"+letter]
	if !ok {
		name, ok = apacheNames[letter]
	}
	v := newVariable(name)
	switch {
	case letter == "%":
		t.literal("%")
		return nil
	case letter == "t":
		return readApacheTime(t, argument)
	case !ok:
		return fmt.Errorf("not an Apache log directive: write %%%% for a percent sign, or name the field as %%{name}e")
	case letter == "s" && strings.Contains(modifiers, ">"):
		v.name = "status"
	case letter == "q":
		v.shape = query
	case letter == "D" || argument == "us":
		v.scale = 0
	case argument == "ms":
		v.scale = 3
	}
	t.add(v)
	return nil
}
