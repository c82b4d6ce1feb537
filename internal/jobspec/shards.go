package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/suggest"
	"logmill/internal/value"
	"logmill/partitioner"
)

// Shards describes the databases.
type Shards struct {
	// Connect holds a JDBC URL for each shard. It is empty in a job that is only aggregated.
	Connect      []string
	Username     string
	PasswordFile string
	// Writers is how many connections may write to one server at once.
	Writers int

	places    []*node // of each URL in the job file
	key       string
	tableName string
	// first is the number by which the application knows shard 0.
	first int
	shardFunction
}

// Count returns the number of shards.
func (s *Shards) Count() int { return max(1, len(s.Connect)) }

var shardInName = regexp.MustCompile(`\{shard(?::(\d))?\}`)

// TableName returns what a table is called in a shard.
func (s *Shards) TableName(table string, shard int) string {
	return shardInName.ReplaceAllStringFunc(strings.ReplaceAll(cmp.Or(s.tableName, "{table}"), "{table}", table), func(mark string) string {
		digits, _ := strconv.Atoi(shardInName.FindStringSubmatch(mark)[1])
		return fmt.Sprintf("%0*d", digits, s.first+shard)
	})
}

// ForShard replaces each {name} of a table in a query with what it is called in a shard, where shards name their own.
func (j *Job) ForShard(query string, shard int) string {
	for i := 0; i < len(j.Tables) && j.Shards.NamesTables(); i++ {
		query = strings.ReplaceAll(query, "{"+j.Tables[i].Name+"}", j.Shards.TableName(j.Tables[i].Name, shard))
	}
	return query
}

// LooksUp reports whether a lookup gives the shard of a key.
func (s *Shards) LooksUp() bool { return s.lookup != nil }

// NamesTables reports whether each shard's tables have names of their own.
func (s *Shards) NamesTables() bool { return s.tableName != "" }

func (j *Job) readShards(n *node, r *resolver) error {
	s := &j.Shards
	s.Writers = 2
	err := cmp.Or(
		n.allow("key", "function", "connect", "username", "password_file", "writers", "table_name", "first"),
		n.get("key").readText(&s.key),
		s.readConnect(n.get("connect")),
		n.get("username").readText(&s.Username),
		j.readPath(n.get("password_file"), &s.PasswordFile),
		n.get("writers").readInt(&s.Writers, 1, 64),
		n.get("first").readInt(&s.first, 0, 1),
		n.get("table_name").read(func(pattern string) error {
			if s.tableName = pattern; !strings.Contains(pattern, "{table}") || !shardInName.MatchString(pattern) || !plainName.MatchString(s.TableName("t", 0)) {
				return errors.New(`write a name that holds {table} and {shard}, such as "{table}_{shard}", or for four digits, "{table}_{shard:4}"`)
			}
			return nil
		}),
	)
	if err == nil && s.Count() > 1 {
		err = n.get("function").require("crc32")
	}
	if err != nil {
		return err
	}
	return s.readFunction(n.get("function"), r)
}

var numberRange = regexp.MustCompile(`\{(\d{1,5})\.\.(\d{1,5})\}`)

// readConnect reads URLs, of which one stands for several if it holds a range such as {0..15}, or is {url: URL, shards: N}.
func (s *Shards) readConnect(n *node) error {
	items := n.children
	if n.kind != list {
		items = []*node{n}
	}
	for _, item := range items {
		url, times := item, 1
		if item.key = n.key; item.kind == mapping && item.get("url").kind != null {
			if url = item.get("url"); item.allow("url", "shards") != nil || item.get("shards").readInt(&times, 1, MaxShards) != nil {
				return item.errorf("connect: write {url: URL, shards: N} for a database that holds N shards")
			}
		} else if item.kind == null && item != n {
			return item.errorf("connect has an empty item: fill it in or remove it")
		}
		if err := url.read(func(text string) error { return s.addURLs(text, times, item) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shards) addURLs(url string, times int, place *node) error {
	urls := []string{url}
	if m := numberRange.FindStringSubmatch(url); m != nil {
		from, _ := strconv.Atoi(m[1])
		to, _ := strconv.Atoi(m[2])
		for urls = nil; from <= to; from++ {
			urls = append(urls, strings.Replace(url, m[0], fmt.Sprintf("%0*d", len(m[1]), from), 1))
		}
	}
	switch {
	case !strings.HasPrefix(url, "jdbc:") || urls == nil:
		return errors.New("write a JDBC URL, such as jdbc:sqlite:shard0.db or jdbc:mysql://host/stats_{0..15}")
	case len(s.Connect)+len(urls)*times > MaxShards:
		return fmt.Errorf("a job can have at most %d shards", MaxShards)
	}
	for _, url := range urls {
		s.Connect, s.places = append(s.Connect, slices.Repeat([]string{url}, times)...), append(s.places, slices.Repeat([]*node{place}, times)...)
	}
	return nil
}

// ConnectError places an error at the URL of a shard.
func (j *Job) ConnectError(shard int, err error) error {
	return inFile(j.File, j.Shards.places[shard].wrap(err))
}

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
