package logformat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"logmill/internal/value"
)

const isoLayout = "2006-01-02T15:04:05Z07:00"

// strftimeLayouts translates the conversions of %{...}t into Go's layouts.
var strftimeLayouts = map[string]string{
	"%Y": "2006", "%y": "06", "%m": "01", "%d": "02", "%e": "_2", "%j": "002",
	"%b": "Jan", "%h": "Jan", "%B": "January", "%a": "Mon", "%A": "Monday",
	"%H": "15", "%I": "03", "%M": "04", "%S": "05", "%p": "PM", "%z": "-0700", "%Z": "MST",
	"%F": "2006-01-02", "%D": "01/02/06", "%T": "15:04:05", "%R": "15:04", "%r": "03:04:05 PM",
	"%c": "Mon Jan _2 15:04:05 2006", "%x": "01/02/06", "%X": "15:04:05", "%t": "\t", "%%": "%",
}

var strftimeField = regexp.MustCompile(`%.?`)

// TimeLayout translates a format of strftime.
func TimeLayout(format string) (layout string, err error) {
	layout = strftimeField.ReplaceAllStringFunc(format, func(conversion string) string {
		if strftimeLayouts[conversion] == "" {
			err = fmt.Errorf("the time conversion %s cannot be read back", conversion)
		}
		return strftimeLayouts[conversion]
	})
	return layout, err
}

// fractions are the pieces that add milliseconds or microseconds to the time before them.
var fractions = map[string]int{"msec_frac": 3, "usec_frac": microDigits}

func readApacheTime(t *template, argument string) error {
	argument = strings.TrimPrefix(strings.TrimPrefix(argument, "begin:"), "end:")
	v := variable{name: "time_local", scan: scanEpochTime, typ: value.Type{Kind: value.Timestamp}}
	switch argument {
	case "", "begin", "end":
		t.literal("[")
		v.scan, v.after = scanLogTime, "]"
	case "sec", "%s":
		v.scale = microDigits
	case "msec":
		v.scale, v.typ.Scale = 3, 3
	case "usec":
		v.typ.Scale = microDigits
	case "msec_frac", "usec_frac":
		v = variable{name: argument, scan: scanInt, typ: value.Integer}
	default:
		var err error
		if v.layout, err = TimeLayout(argument); err != nil {
			return fmt.Errorf("%w: log %%t or %%{%%FT%%T%%z}t instead", err)
		}
		v.scan = scanLayoutTime
	}
	t.add(v)
	return nil
}

// joinTimes makes one variable of a time that is logged in pieces, as in %{%F %T}t.%{msec_frac}t %{%z}t.
func joinTimes(variables []variable) []variable {
	for i := 0; i+1 < len(variables); {
		v, next := &variables[i], variables[i+1]
		digits, fraction := fractions[next.name]
		switch {
		case fraction && (v.after == "." || v.after == ",") && v.scan == scanLayoutTime:
			v.layout += v.after + strings.Repeat("0", digits)
			v.typ.Scale = digits
		case fraction && v.after == "." && v.scan == scanEpochTime:
			v.typ.Scale = digits
		case v.scan == scanLayoutTime && next.scan == scanLayoutTime && next.layout != v.layout:
			v.layout += v.after + next.layout
		default:
			i++
			continue
		}
		v.after = next.after
		variables = slices.Delete(variables, i+1, i+2)
	}
	return variables
}
