package logformat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

// unnamed are formats that are common enough to propose.
var unnamed = []string{
	`%v:%p ` + common,
	`%v ` + common + ` "%{Referer}i" "%{User-Agent}i"`,
	`%v ` + common,
	`%{X-Forwarded-For}i %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"`,
}

// Advice says what to do about a file with these rejected lines, naming a format that most of them fit if there is one.
func (f *Format) Advice(rejected [][]byte) string {
	var candidates []string
	for _, n := range named {
		candidates = append(candidates, n.name)
	}
	for _, candidate := range append(candidates, unnamed...) {
		if format, err := Compile(candidate); err == nil && candidate != f.source && format.fitsMost(rejected) {
			if format.open {
				return "the lines fit `format: " + candidate + "`"
			}
			return fmt.Sprintf("the lines fit `format: '%s'`", candidate)
		}
	}
	if len(rejected) > 0 && json.Valid(rejected[0]) {
		return "the lines are JSON: set `format: json`, and list their `fields`"
	}
	if all := bytes.Join(rejected, nil); bytes.IndexByte(all, 0) >= 0 || bytes.Count(bytes.ToValidUTF8(all, []byte{0}), []byte{0})*10 > utf8.RuneCount(all) {
		return "it is not UTF-8 text: save it as UTF-8, plain or compressed with gzip, bzip2 or zstd"
	}
	return "no named format fits: set `format` to the LogFormat or log_format string from the server's configuration"
}

func (f *Format) fitsMost(lines [][]byte) bool {
	parser, fitting := f.NewParser(nil, time.UTC), 0
	for _, line := range lines {
		if parser.Parse(line) {
			fitting++
		}
	}
	return 2*fitting > len(lines)
}
