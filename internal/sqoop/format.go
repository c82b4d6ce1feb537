package sqoop

import (
	"cmp"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"logmill/internal/load"
	"logmill/internal/rowfile"
)

// character reads Sqoop's spelling of a delimiter. NUL means that there is none.
func character(spelt string) (string, error) {
	var code uint64
	var err error
	switch lower := strings.ToLower(spelt); {
	case spelt == "":
		err = strconv.ErrSyntax
	case spelt == `\`:
		return spelt, nil
	case strings.HasPrefix(lower, `\0x`):
		code, err = strconv.ParseUint(spelt[3:], 16, 16)
	case strings.HasPrefix(spelt, `\0`):
		code, err = strconv.ParseUint(spelt[1:], 8, 16)
	case spelt[0] == '\\':
		i := strings.Index(`bnrt"'\`, spelt[1:])
		if i >= 0 && len(spelt) == 2 {
			return "\b\n\r\t\"'\\"[i : i+1], nil
		}
		err = strconv.ErrSyntax
	default:
		_, size := utf8.DecodeRuneInString(spelt)
		if size < len(spelt) {
			slog.Warn(fmt.Sprintf("a delimiter is one character, so %q is taken for %q", spelt, spelt[:size]))
		}
		return spelt[:size], nil
	}
	if err != nil {
		return "", fmt.Errorf(`%q is not a character: write it as it is, or as \t, \001 or \0x1f`, spelt)
	}
	return strings.TrimLeft(string(rune(code)), "\x00"), nil
}

// readFormat reads the delimiter options with a prefix over those of a format.
func (a *Args) readFormat(format *rowfile.TextFormat, prefix string) error {
	for _, o := range []struct {
		name string
		into *string
	}{
		{"fields-terminated-by", &format.Field}, {"lines-terminated-by", &format.Record}, {"escaped-by", &format.Escape},
		{"optionally-enclosed-by", &format.Quote}, {"enclosed-by", &format.Quote},
	} {
		if !a.Has(prefix + o.name) {
			continue
		}
		mark, err := character(a.Get(prefix + o.name))
		if err != nil {
			return fmt.Errorf("--%s%s: %w", prefix, o.name, err)
		}
		if *o.into = cmp.Or(mark, *o.into); mark != "" && o.into == &format.Quote {
			format.QuoteAll = o.name == "enclosed-by"
		}
	}
	return nil
}

// readText sets how an Export reads text.
func (a *Args) readText(e *load.Export) (err error) {
	format := rowfile.TextFormat{Field: ",", NullsChosen: a.Has("input-null-string")}
	e.TextNulls, e.OtherNulls = []string{"null"}, []string{"null"}
	// A direct connector hands the lines to the database's own loader, which has other defaults.
	if a.Has("direct") && !a.Has("update-key") {
		switch {
		case a.is("mysql", "mariadb"):
			format.Escape, format.MySQLEscapes = `\`, true
			e.TextNulls, e.OtherNulls = []string{rowfile.Null}, []string{rowfile.Null, "null"}
		case a.is("postgresql"):
			format.Quote, format.QuotedIsText = `"`, true
			e.TextNulls, e.OtherNulls = []string{a.Get("null-string")}, []string{a.Get("null-string"), "null"}
		}
	}
	if err := a.readFormat(&format, ""); err != nil {
		return err
	}
	if a.Has("mysql-delimiters") {
		format.Field, format.Record, format.Quote, format.Escape, format.QuoteAll = ",", "", "'", `\`, false
	}
	if err := a.readFormat(&format, "input-"); err != nil {
		return err
	}
	if format.Record == "\n" || format.Record == "\r" {
		format.Record = ""
	}
	e.Input.Text = format
	return cmp.Or(a.readNull("input-null-string", &e.TextNulls), a.readNull("input-null-non-string", &e.OtherNulls))
}

var javaEscape = regexp.MustCompile(`\\(u+[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|.?)`)

// readNull reads a marker as Sqoop does: as the inside of a Java string.
func (a *Args) readNull(name string, into *[]string) (err error) {
	if !a.Has(name) {
		return nil
	}
	*into = []string{javaEscape.ReplaceAllStringFunc(a.Get(name), func(escape string) string {
		if code, bad := strconv.ParseUint(escape[1:], 8, 8); bad == nil {
			return string(rune(code))
		}
		r, _, rest, bad := strconv.UnquoteChar(escape, map[bool]byte{true: '\'', false: '"'}[escape == `\'`])
		if bad != nil || rest != "" {
			err = fmt.Errorf(`--%s is read as a Java string, in which %s means nothing: double the backslash, as in '\\N'`, name, escape)
		}
		return string(r)
	})}
	return err
}
