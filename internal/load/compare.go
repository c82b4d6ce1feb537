package load

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// compareColumns returns how a table's columns fall short of the wanted ones, of which the first are keys.
func compareColumns(have *dialect.Table, wanted []dialect.Column, keys int) (mismatches []dialect.Mismatch) {
	for i, want := range wanted {
		c, ok := have.Column(want.Name)
		if !ok {
			mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.MissingColumn, Column: want, Why: "it has no column " + want.Name})
		} else if why := shortfall(c, want, i < keys); why != "" {
			mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.WrongColumn, Column: want, Why: fmt.Sprintf("%s is %s: %s", c.Name, c.Declared, why)})
		}
	}
	loaded := dialect.Index{Columns: dialect.Names(wanted)}
	for _, c := range have.Columns {
		if !c.Is(dialect.Optional) && !loaded.Has(c.Name) {
			mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.RequiredColumn, Column: c, Why: c.Name + " needs a value, and the job gives it none"})
		}
	}
	return mismatches
}

// shortfall says why a column would merge, cut or refuse the wanted values, or is empty.
func shortfall(c, want dialect.Column, key bool) string {
	if c.Is(dialect.Advisory) {
		c.Width = 0
	}
	if c.Is(dialect.Advisory|dialect.AnyScale) && c.Kind != value.Int {
		c.Scale = want.Scale
	}
	switch {
	case want.Nullable && !c.Nullable:
		return "it must take NULL, for a missing value"
	case c.Is(dialect.Untyped):
	case (c.Kind == value.Text || c.Is(dialect.TakesText)) && (key || !want.IsNumber()):
		if !key && (c.Charset == nil || want.Width == 0) { // how it compares does not matter
			c.Inexact = ""
		}
		return textShortfall(c, want)
	case want.Kind == value.Float && c.Kind == value.Float && c.Bits < 64:
		return "it would round values, which have double precision"
	case want.Kind == value.Int && want.Width == 1 && (c.Kind == value.Bool || c.Kind == value.Int): // a condition
	case want.Numeric() && c.Numeric():
		return numberShortfall(c, want)
	case c.Kind != want.Kind && (c.Kind != value.Timestamp || want.Kind != value.Date):
		return "it cannot hold every " + want.Kind.String() + " exactly"
	case c.Scale < want.Scale || c.Scale == want.Scale && c.Is(dialect.Coarse) && want.Kind == value.Timestamp:
		return "it would round times"
	}
	return ""
}

func textShortfall(c, want dialect.Column) string {
	const largestState = 32 << 10
	if want.Kind == value.Text && want.Width == 0 && c.Width > 0 && c.Width < largestState {
		return "it would cut states"
	}
	width := want.Width
	if c.Is(dialect.InBytes) && want.Kind == value.Text {
		c.Width = max(c.Width/utf8.UTFMax, min(c.Width, 1))
	} else if c.Is(dialect.InUTF16) && want.Kind == value.Text {
		c.Width = max(c.Width/2, min(c.Width, 1))
	}
	if want.Kind != value.Text {
		width = max(width+2, len(want.AppendNumber(nil, 0)))
	}
	switch {
	case c.Width > 0 && c.Width < width && want.Kind == value.Text && c.Width >= value.MinWidth:
		return fmt.Sprintf("it would cut keys, which have up to %d characters (or give the key `width: %d` in the job)", width, c.Width)
	case c.Width > 0 && c.Width < width:
		return fmt.Sprintf("it would cut values, which have up to %d characters", width)
	case want.Kind == value.Text:
		return c.Inexact
	}
	return ""
}

// numberShortfall asks no more than nine digits of any column: a number beyond its range is refused, never cut.
func numberShortfall(c, want dialect.Column) string {
	digits := c.Width - c.Scale
	if c.Kind == value.Int {
		digits = c.Bits * 3 / 10
	}
	switch {
	case c.Scale < want.Scale:
		return fmt.Sprintf("it would round values, which have %d decimal places", want.Scale)
	case (c.Kind == value.Int || c.Width > 0) && digits < min(want.Width, 9)-want.Scale:
		return "it is too small for the values"
	}
	return ""
}

// compareIndexes checks that rows are told apart by the unique columns, and by nothing less.
func compareIndexes(have *dialect.Table, loaded []dialect.Column, keys, unique []string) (mismatches []dialect.Mismatch) {
	found := false
	for _, index := range have.Unique {
		written := slices.ContainsFunc(loaded, func(c dialect.Column) bool { return index.Has(c.Name) })
		why := index.Inexact
		switch {
		case index.Is(unique):
			found = true
			continue
		case !written || why == "" && index.Covers(unique):
			continue
		case why == "":
			why = "is on (" + strings.Join(index.Columns, ", ") + ")"
		}
		mismatches = append(mismatches, dialect.Mismatch{
			Flaw: dialect.WrongIndex, Index: index, Why: fmt.Sprintf("the unique index %s %s, so it would merge different keys", index.Name, why),
		})
	}
	if !found {
		mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.MissingKey, Key: keys, Why: "it has no unique index on (" + strings.Join(unique, ", ") + ")"})
	}
	return mismatches
}
