package expr

import (
	"encoding/binary"
	"slices"

	"logmill/internal/value"
)

// Let returns an Expr that stands for e under a name, and is worked out once for each event, when it is first needed.
func (s *Scope) Let(name string, e *Expr) *Expr {
	named := s.memo(e)
	named.Grain, named.depends = e.Grain, append([]string{name + " = " + e.String()}, e.depends...)
	return named
}

func (s *Scope) memo(e *Expr) *Expr {
	slot := s.Memos
	s.Memos++
	if e.Type.Kind == value.Text {
		return &Expr{Type: e.Type, Text: func() TextFunc {
			var of TextFunc // made when it is needed, or a chain of names could make ever so many
			return func(r *value.Record) []byte {
				memo := &r.Memos[slot]
				if memo.Serial != r.Serial {
					if of == nil {
						of = e.Text()
					}
					memo.Serial, memo.Text = r.Serial, of(r)
				}
				return memo.Text
			}
		}}
	}
	return numbers(e.Type, func() NumberFunc {
		var of NumberFunc
		return func(r *value.Record) int64 {
			memo := &r.Memos[slot]
			if memo.Serial != r.Serial {
				if of == nil {
					of = e.Number()
				}
				memo.Serial, memo.Number = r.Serial, of(r)
			}
			return memo.Number
		}
	})
}

// AppendKey makes a closure that appends the values of expressions as a lookup's key. It reports false if one is missing.
func AppendKey(parts []*Expr) func(dst []byte, r *value.Record) ([]byte, bool) {
	texts, numbers := make([]TextFunc, len(parts)), make([]NumberFunc, len(parts))
	for i, part := range parts {
		if part.Type.Kind == value.Text {
			texts[i] = part.Text()
		} else {
			numbers[i] = part.Number()
		}
	}
	return func(dst []byte, r *value.Record) ([]byte, bool) {
		for i := range parts {
			if numbers[i] != nil {
				n := numbers[i](r)
				if dst = value.AppendOrdered(dst, n); n == value.Missing {
					return dst, false
				}
				continue
			}
			text := texts[i](r)
			if dst = append(dst, text...); len(text) == 0 {
				return dst, false
			} else if i+1 < len(parts) {
				dst = binary.LittleEndian.AppendUint32(append(dst, 0), uint32(len(text)))
			}
		}
		return dst, true
	}
}

// A join finds the row of a Record's nth lookup.
type join struct {
	n     int
	match []*Expr
}

func (j join) row() *Expr {
	return &Expr{Text: func() TextFunc {
		appendKey, key := AppendKey(j.match), []byte(nil)
		return func(r *value.Record) []byte {
			var ok bool
			if key, ok = appendKey(key[:0], r); !ok {
				return nil
			}
			row, err := r.Lookups[j.n].Find(key)
			if err != nil {
				r.Err = err
			}
			return row
		}
	}}
}

// Join returns the row of a Record's nth lookup that matches the event, as text. The rule says what decides that.
func (s *Scope) Join(n int, match []*Expr, rule string) *Expr {
	row := s.memo(join{n, match}.row())
	for _, part := range match {
		rule, row.depends = rule+" "+part.String(), append(row.depends, part.depends...)
	}
	row.join, row.depends = join{n, match}, append(row.depends, rule)
	return row
}

// Column returns a field of the row that Join gives, which is missing if there is none.
func Column(row *Expr, field value.Field) (e *Expr) {
	if slot := field.Slot; field.Type.Kind == value.Text {
		e = cutText(row, func(row []byte) []byte { return value.Row(row).Text(slot) })
	} else {
		e = textToNumber(row, field.Type, func(row []byte) int64 { return value.Row(row).Number(slot) })
	}
	e.join, e.column, e.depends = row.join, field, row.depends
	return e
}

// From returns a Column as it can be read from a Record whose slots hold the values of keys.
// It is nil for any other Expr, or if the keys do not decide the row.
func (e *Expr) From(keys []*Expr) *Expr {
	from := join{n: e.join.n}
	for _, part := range e.join.match {
		slot := slices.IndexFunc(keys, func(key *Expr) bool { return key.join.match == nil && key.Meaning() == part.Meaning() })
		if slot < 0 {
			return nil
		}
		from.match = append(from.match, fieldAt(value.Field{Type: part.Type, Slot: slot}))
	}
	if from.match == nil {
		return nil
	}
	return Column(from.row(), e.column)
}
