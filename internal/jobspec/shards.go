package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
