package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"logmill/internal/loggen"
)

// shards are the four databases of the pageviews example on one server, and an output for them.
type shards struct {
	*target
	job, out, schema string
}

func (t *target) onShards(config loggen.Config, work func(*shards) error) (err error) {
	s := &shards{target: t}
	if s.job, _, err = t.prepare("pageviews", config); err != nil {
		return err
	}
	s.out = filepath.Join(filepath.Dir(s.job), "out")
	if s.job, err = reshard(s.job, "job.yaml", strings.Replace(t.url, "/bench?", "/bench{0..3}?sslMode=DISABLED&", 1)); err != nil {
		return err
	}
	if s.schema, err = shell(`bin/logmill aggregate "$1" --reducers 2 --output "$2" >&2 && bin/logmill schema "$1" --shard 0`, s.job, s.out); err != nil {
		return err
	}
	return cmp.Or(work(s), s.each("DROP DATABASE IF EXISTS bench#"), t.run("USE bench"))
}

// each runs statements for each shard, whose number takes the place of #.
func (s *shards) each(statements string) error {
	for shard := range 4 {
		if err := s.run(strings.ReplaceAll(statements, "#", fmt.Sprint(shard))); err != nil {
			return err
		}
	}
	return nil
}

// inParallel gives each shard a client, which runs the SQL in that shard's file.
func (s *shards) inParallel(name, suffix string) *contender {
	const script = `for n in 0 1 2 3; do "$@" bench$n <"$0/$n.%s" & pids="$pids $!"; done; for pid in $pids; do wait $pid || exit; done`
	return &contender{name: name, command: append([]string{"sh", "-c", fmt.Sprintf(script, suffix), s.out}, s.client()...)}
}

// writeSQL prepares what the peers send: each shard's files joined into one to load, and its rows in key order, to load and to upsert.
func (s *shards) writeSQL() error {
	for shard := range 4 {
		name := fmt.Sprint(s.out, "/", shard)
		rows, err := shell(`cat "$1"/page_hourly/shard="$2"/* | tee "$3.joined.tsv" | LC_ALL=C sort | tee "$3.sorted.tsv"`, s.out, fmt.Sprint(shard), name)
		file, failed := os.Create(name + ".upsert")
		load := func(name string) error {
			return os.WriteFile(name, fmt.Appendf(nil, "LOAD DATA LOCAL INFILE '%s.tsv' INTO TABLE page_hourly", name), 0o666)
		}
		if err := cmp.Or(err, failed, load(name+".joined"), load(name+".sorted")); err != nil {
			return err
		}
		w, values := bufio.NewWriter(file), strings.NewReplacer("\t", "','", "\n", "'),('")
		_, _ = w.WriteString("BEGIN;\n")
		for some := range slices.Chunk(strings.Split(rows, "\n"), 5000) {
			_, _ = fmt.Fprintf(w, "INSERT INTO page_hourly VALUES ('%s') ON DUPLICATE KEY UPDATE hits = hits + VALUES(hits), bytes = bytes + VALUES(bytes);\n",
				values.Replace(strings.Join(some, "\n")))
		}
		_, _ = w.WriteString("COMMIT;\n")
		if err := cmp.Or(w.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// raceEmpty also times the server's own work, which bounds every loader: that of rows that are sorted already.
func (s *shards) raceEmpty(title string) error {
	return s.race(title, false, s.inParallel("one LOAD DATA for each shard, in parallel", "joined"), s.inParallel("the same, sorted beforehand", "sorted"))
}

// race starts each run from empty tables, or from ones that hold every key. The target is for the first peer.
func (s *shards) race(title string, filled bool, peers ...*contender) error {
	ours, result := &contender{name: "exporter --job", command: []string{"bin/exporter", "--job", s.job, "--export-dir", s.out}}, ""
	all := append([]*contender{ours}, peers...)
	for _, c := range all {
		c.before = func() error {
			err := s.each("DROP DATABASE IF EXISTS bench#; CREATE DATABASE bench#; USE bench#;\n" + s.schema)
			if err == nil && filled {
				err = s.inParallel("", "sorted").runOnce()
			}
			return cmp.Or(err, s.each("FLUSH TABLES bench#.page_hourly FOR EXPORT; UNLOCK TABLES"))
		}
		c.after = func() error {
			got := ""
			for shard := range 4 {
				answer, err := s.Query(context.Background(), fmt.Sprintf("SELECT COUNT(*), SUM(hits * status), SUM(bytes * LENGTH(path)) FROM bench%d.page_hourly", shard))
				if got += fmt.Sprint(answer.Rows); err != nil {
					return err
				}
			}
			return agree(&result, got)
		}
	}
	if err := race(title+", "+s.kind, 5, all...); err != nil {
		return err
	}
	s.compare(ours, peers[0], 1.5)
	return nil
}

func benchShards(t *target) error {
	return t.onShards(manyGroups, func(s *shards) error {
		return inTurn(s.writeSQL,
			func() error { return s.raceEmpty("A job's load into four empty shards") },
			func() error {
				return s.race("A job's load into four filled shards", true, s.inParallel("sorted multi-row upserts, in parallel", "upsert"))
			})
	})
}

func benchSkew(t *target) error {
	config := manyGroups
	config.Skewed, config.Paths = true, 50_000
	return t.onShards(config, func(s *shards) error {
		return inTurn(s.writeSQL,
			func() error { return s.raceEmpty("One site has nine tenths of the lines") },
			func() error {
				share, err := busiestReducer(s.out)
				s.judge(share < 0.55, fmt.Sprintf("the busier of two reducers wrote %.1f%% of the output", 100*share))
				return err
			})
	})
}
