package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"logmill/internal/events"
	"logmill/internal/logformat"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// textKeys say how delimited text is written.
var textKeys = []string{"delimiter", "quote", "escape", "null", "header"}

func (j *Job) readInput(n *node) error {
	in := &j.Input
	in.MaxRejected, in.Settle, in.Format = 0.10, 5*time.Minute, &events.Format{}
	if err := cmp.Or(
		n.require("{paths: [logs/], format: combined}"),
		n.allow(append([]string{"paths", "format", "fields", "time", "max_rejected", "settle"}, textKeys...)...),
		n.get("paths").readEach(func(path string) error {
			in.Paths = append(in.Paths, storage.Resolve(j.Dir(), path))
			return nil
		}),
		n.get("format").require("combined"),
		n.get("format").read(func(text string) (err error) {
			if slices.Contains(events.Kinds, events.Kind(text)) {
				in.Format.Kind = events.Kind(text)
			} else if in.Format.Access, err = logformat.Compile(text); err != nil && !strings.ContainsAny(text, "%$") {
				err = fmt.Errorf("%w. For events, write json, csv, tsv, avro or parquet", err)
			}
			return err
		}),
		n.get("max_rejected").read(func(text string) error {
			digits, marked := strings.CutSuffix(text, "%")
			percent, err := strconv.ParseFloat(digits, 64)
			if in.MaxRejected = percent / 100; err == nil && marked && percent >= 0 && percent <= 100 {
				return nil
			}
			return errors.New("write a share from 0% to 100%")
		}),
		n.get("settle").readDuration(&in.Settle, 0),
	); err != nil {
		return err
	}
	if fields := n.get("fields"); in.Format.Access != nil && fields.kind != null {
		return fields.errorf("an access log knows its own fields: remove `fields`")
	} else if in.Format.Access == nil {
		if err := readFields(fields, in.Format); err != nil {
			return err
		}
	}
	return cmp.Or(readText(n, in.Format), in.chooseTime(n.get("time")))
}

// chooseTime takes the field that is named, or one called time, or the first of that type.
func (in *Input) chooseTime(n *node) error {
	var times []string
	for name, field := range in.Format.Fields() {
		if field.Type.Kind == value.Timestamp {
			times = append(times, name)
		}
	}
	slices.SortFunc(times, func(a, b string) int { return in.Format.Fields()[a].Slot - in.Format.Fields()[b].Slot })
	if slices.Contains(times, "time") {
		in.Time = "time"
	} else if len(times) > 0 {
		in.Time = times[0]
	}
	return n.readChoice(&in.Time, times...)
}

func readFields(n *node, format *events.Format) error {
	const example = "{ts: time, user: text, amount: int}"
	if err := n.require(example); err != nil {
		return err
	} else if n.kind != mapping {
		return n.errorf("fields must give each a type: write `fields: %s`", example)
	}
	for _, child := range n.children {
		if err := cmp.Or(child.require("text"), child.read(func(spelt string) error {
			field, err := events.Declare(child.key, spelt)
			format.Declared = append(format.Declared, field)
			return err
		})); err != nil {
			return err
		}
	}
	return nil
}

// readText reads the textKeys.
func readText(n *node, format *events.Format) error {
	for _, child := range n.children {
		if slices.Contains(textKeys, child.key) && !format.Delimited() {
			return child.errorf("only csv and tsv take `%s`: remove it", child.key)
		}
		if child.key == "null" { // YAML takes the word null for nothing
			format.Null = &child.text
		}
	}
	text := &format.Text
	if text.MySQLEscapes = true; format.Kind == events.CSV {
		text.Quote = `"`
	}
	return cmp.Or(
		n.get("delimiter").readCharacter(&text.Field), n.get("quote").readCharacter(&text.Quote), n.get("escape").readCharacter(&text.Escape),
		n.get("header").read(func(spelt string) error {
			header, err := strconv.ParseBool(spelt)
			if format.Header = &header; err != nil {
				return errors.New("write true or false")
			}
			return nil
		}),
	)
}

// readCharacter takes the escapes of Sqoop's options too, whatever the quotes around them.
func (n *node) readCharacter(into *string) error {
	return n.read(func(text string) error {
		if unquoted, err := strconv.Unquote(`"` + strings.Replace(text, `\0x`, `\x`, 1) + `"`); err == nil {
			text = unquoted
		}
		if *into = map[string]string{"tab": "\t", "none": ""}[text]; text == "tab" || text == "none" {
			return nil
		}
		if *into = text; utf8.RuneCountInString(text) > 1 || strings.ContainsAny(text, "\r\n") {
			return errors.New(`write one character, such as "|", "\t" or '\001', or none`)
		}
		return nil
	})
}
