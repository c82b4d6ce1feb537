package jobspec

import (
	"errors"
	"fmt"
	"strings"

	"logmill/internal/suggest"
	"logmill/internal/value"
	"logmill/partitioner"
)

// A Placer finds the shards of keys. It belongs to one goroutine.
type Placer struct {
	*Shards
	lookups []value.Finder
	buf     []byte
}

// NewPlacer returns a Placer, given the job's lookups.
func (j *Job) NewPlacer(lookups []value.Finder) *Placer {
	return &Placer{Shards: &j.Shards, lookups: lookups}
}

// PlaceText places a text that has been made safe.
func (p *Placer) PlaceText(text []byte) (int, error) {
	return p.place(partitioner.Key{Text: text}, text, string(text) == "-")
}

// PlaceNumber places a value of any other type, in which a missing one has become a key.
func (p *Placer) PlaceNumber(typ value.Type, n int64) (int, error) {
	if len(p.Connect) <= 1 {
		return 0, nil
	}
	p.buf = value.AppendOrdered(p.buf[:0], n)
	if typ.Kind != value.Int || p.function.Hash != partitioner.HashNone {
		p.buf = typ.AppendNumber(p.buf, n)
	}
	shard, err := p.place(partitioner.Key{Text: p.buf[8:], Int: n, IsInt: typ.Kind == value.Int}, p.buf[:8], n == typ.KeyNumber(value.Missing))
	if err != nil && len(p.buf) == 8 {
		return 0, unplaced(typ.AppendNumber(nil, n), errors.Unwrap(err))
	}
	return shard, err
}

func (p *Placer) place(key partitioner.Key, sought []byte, missing bool) (int, error) {
	switch {
	case len(p.Connect) <= 1:
		return 0, nil
	case missing && p.missing != nil:
		return *p.missing, nil
	case p.lookup != nil:
		row, err := p.lookups[p.lookup.index].Find(sought)
		if err != nil {
			return 0, err
		}
		if key.Int = value.Row(row).Number(p.column); key.Int != value.Missing {
			key.Int -= int64(p.first)
		}
	}
	shard, err := p.function.Place(key, len(p.Connect))
	if err != nil {
		return 0, unplaced(key.Text, err)
	}
	return shard, nil
}

func unplaced(key []byte, err error) error {
	return fmt.Errorf("the key %q: %w: give the function a `default`, or leave out such lines with `where`", key, err)
}

// PlaceTyped places a value of a table's shard key, given as a person would type it, or as a query returns it.
func (p *Placer) PlaceTyped(t *Table, typed string) (int, error) {
	column := t.Keys[t.ShardKey]
	if column.Type.Kind == value.Text {
		return p.PlaceText(t.AppendKeyText(nil, []byte(typed), column.Type.Width))
	}
	if column.Type.Kind == value.Date {
		typed = strings.TrimSuffix(typed, " 00:00:00")
	}
	n, ok := column.Type.ParseNumber([]byte(typed))
	if typed == "-" {
		n = column.Type.KeyNumber(value.Missing)
	} else if !ok && len(p.Connect) > 1 {
		return 0, fmt.Errorf("%q is not a value of the shard key %s (%s): write it as the table holds it", typed, column.Name, column.Type.Kind)
	}
	return p.PlaceNumber(column.Type, n)
}

// Routed returns the named table or, given no name, the first that the job's own shard key places.
func (j *Job) Routed(name string) (*Table, error) {
	var names []string
	for i, t := range j.Tables {
		if names = append(names, t.Name); t.Name == name || name == "" && t.Keys[t.ShardKey].Name == j.Shards.key {
			return &j.Tables[i], nil
		}
	}
	if name == "" {
		return &j.Tables[0], nil
	}
	return nil, fmt.Errorf("the job has no table %q: %s", name, suggest.Among(name, names))
}
