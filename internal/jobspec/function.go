package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"logmill/internal/value"
	"logmill/partitioner"
)

type shardFunction struct {
	function partitioner.Function
	// missing, if set, is the shard of a missing key.
	missing *int
	// lookup, if set, has each key's shard in a column.
	lookup *joined
	column int
	// rule spells all of it.
	rule string
}

// shorthands gives the hash and placement of each function that needs no settings.
var shorthands = map[string][2]string{
	"modulo": {"none", "floor"}, "crc32": {"crc32", "floor"}, "memcached": {"memcached", "floor"}, "md5": {"md5", "floor"}, "md5_8": {"md5_8", "floor"},
	"jump": {"none", "jump"},
}

func (s *Shards) readFunction(n *node, r *resolver) error {
	hash, placement, f := "none", "", &s.function
	if n.kind == null {
		return nil
	} else if n.kind == scalar {
		if strings.HasPrefix(n.text, "java") {
			return n.errorf("function: Java's hash can be negative, and applications place it in different ways: write {hash: java, placement: floor}, or abs, abs32, mask or jump")
		}
		name := ""
		if err := n.readChoice(&name, slices.Sorted(maps.Keys(shorthands))...); err != nil {
			return err
		}
		hash, placement = shorthands[name][0], shorthands[name][1]
	} else if err := cmp.Or(
		n.allow("hash", "placement", "divide", "shift", "mask", "slots", "ranges", "lookup", "default", "missing"),
		n.get("hash").readChoice(&hash, "none", "crc32", "memcached", "java", "java_int", "java_string", "md5", "md5_8"),
		n.get("placement").readChoice(&placement, "floor", "abs", "abs32", "mask", "reject", "jump"),
		n.get("divide").readInt64(&f.Divide, 1), n.get("shift").readInt(&f.Shift, 0, 63), n.get("mask").readInt64(&f.Mask, 1),
		n.get("slots").readInt(&f.Slots, s.Count(), 1<<30),
		s.readShard(n.get("default"), &f.Default), s.readShard(n.get("missing"), &s.missing),
		s.readRanges(n.get("ranges")),
		n.get("lookup").read(func(name string) error { return s.readLookup(name, r) }),
	); err != nil {
		return err
	}
	f.Hash, f.Placement = partitioner.Hash(strings.TrimSuffix(hash, "none")), partitioner.Placement(placement)
	narrowed := f.Divide != 0 || f.Shift != 0 || f.Mask != 0
	switch direct := f.Slots == 0 && (f.Ranges != nil || f.Mask != 0 || s.lookup != nil); {
	case s.lookup != nil && (hash != "none" || placement != "" || narrowed || f.Slots != 0 || f.Ranges != nil):
		return n.errorf("function: a lookup gives the shard itself: remove all else but `default` and `missing`")
	case hash == "md5" && (narrowed || placement == "jump" || direct):
		return n.errorf("function: a whole MD5 is only taken by its remainder: remove the rest, or use md5_8")
	case placement == "" && !direct && strings.HasPrefix(hash, "java"):
		return n.get("placement").require("floor")
	case placement == "" && !direct:
		f.Placement = partitioner.Floor
	}
	s.spell()
	return nil
}

func (s *Shards) spell() {
	f := &s.function
	s.rule = fmt.Sprint(f.Hash, " ", f.Placement, " ", f.Divide, f.Shift, f.Mask, f.Slots)
	for _, shard := range []*int{f.Default, s.missing} {
		s.rule += fmt.Sprint(" ", *cmp.Or(shard, new(-1)))
	}
	for _, r := range f.Ranges {
		s.rule += fmt.Sprintf(" %q %q %d", cmp.Or(r.From, &partitioner.Key{}).Text, cmp.Or(r.To, &partitioner.Key{}).Text, r.Shard)
	}
	if s.lookup != nil {
		s.rule += fmt.Sprint(" ", s.lookup.Name, ".", s.lookup.Format.Declared[s.lookup.Values[s.column]].Name, " ", s.first)
	}
}

func (s *Shards) readShard(n *node, into **int) error {
	if n.kind == null {
		return nil
	}
	*into = new(int)
	err := n.readInt(*into, s.first, s.first+s.Count()-1)
	**into -= s.first
	return err
}

func (s *Shards) readLookup(name string, r *resolver) error {
	table, column, _ := strings.Cut(name, ".")
	l := r.lookups[table]
	if l == nil || l.Ranged || len(l.Key) != 1 {
		return errors.New("write LOOKUP.FIELD, for one of the job's lookups that has a single key")
	}
	field, err := l.keep(column)
	if err == nil && field.Type.Kind != value.Int {
		err = fmt.Errorf("%s holds the number of a shard: declare it as int", name)
	}
	r.use(l)
	s.lookup, s.column = l, field.Slot
	return err
}

// readRanges reads a list of {from, to, shard}. A range's shard is by default its place in the list.
func (s *Shards) readRanges(n *node) error {
	if n.kind != null && (n.kind != list || len(n.children) == 0) {
		return n.errorf("ranges takes a list: write [{from: 0, to: 1000, shard: 0}, {from: 1000, shard: 1}]")
	}
	for i, item := range n.children {
		r, shard := partitioner.Range{}, &i
		bound := func(into **partitioner.Key) func(string) error {
			return func(text string) error {
				*into = new(partitioner.TextKey(text))
				(*into).Int, (*into).IsInt = value.Integer.ParseNumber([]byte(text))
				return nil
			}
		}
		item.key = "ranges"
		if err := cmp.Or(item.allow("from", "to", "shard"), item.get("from").read(bound(&r.From)), item.get("to").read(bound(&r.To)), s.readShard(item.get("shard"), &shard)); err != nil {
			return err
		}
		if r.Shard = *shard; r.Shard >= s.Count() {
			return item.get("shard").require("0")
		}
		s.function.Ranges = append(s.function.Ranges, r)
	}
	return nil
}

// checkKey says why the function cannot place a column.
func (s *Shards) checkKey(table string, c Column) error {
	f, isInt := &s.function, c.Type.Kind == value.Int
	computes := f.Placement != "" || f.Divide != 0 || f.Shift != 0 || f.Mask != 0
	switch {
	case s.rule == "":
		return nil
	case s.lookup != nil && s.lookup.keyType(0).Kind != c.Type.Kind:
		return fmt.Errorf("the key of %s is %s, but %s.%s is %s: declare both alike", s.lookup.Name, s.lookup.keyType(0).Kind, table, c.Name, c.Type.Kind)
	case !isInt && (f.Hash == partitioner.HashNone && computes || f.Hash == partitioner.HashJavaInt):
		return fmt.Errorf("it needs an integer, but %s.%s is %s: use crc32, or give it a hash", table, c.Name, c.Type.Kind)
	}
	return checkRanges(f.Ranges, isInt || computes || f.Hash != partitioner.HashNone)
}

func checkRanges(ranges []partitioner.Range, numbers bool) error {
	var last *partitioner.Key
	for i, r := range ranges {
		if r.From == nil && i > 0 || r.To == nil && i+1 < len(ranges) {
			return errors.New("only the first range may lack `from`, and only the last `to`: add it")
		}
		for _, bound := range []*partitioner.Key{r.From, r.To} {
			if bound == nil {
				continue
			} else if numbers && !bound.IsInt {
				return fmt.Errorf("the ranges are of numbers, and %q is none", bound.Text)
			}
			key := partitioner.Key{Text: bound.Text, Int: bound.Int, IsInt: numbers}
			if last != nil && (key.Compare(*last) < 0 || key.Compare(*last) == 0 && bound == r.To) {
				return fmt.Errorf("the ranges overlap, or are out of order, at %s: list them in order, each up to but not including its `to`", bound.Text)
			}
			last = bound
		}
	}
	return nil
}
