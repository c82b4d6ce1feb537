package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"time"

	"logmill/internal/loggen"
)

// pageviewsSQL is the example job in the fastest SQL that we found. It reads the log as CSV, groups on the text of
// the hour, and parses only one time for each group. Unlike logmill it neither checks lines nor shards rows,
// and it would misplace an offset that is not whole hours.
const pageviewsSQL = `
SET preserve_insertion_order = false;
COPY (
  SELECT strptime(hour, '[%%d/%%b/%%Y:%%H') - to_hours(zone[1:3]::INT) AS hour, split_part(host, ':', 1) AS site, path, status,
         sum(hits)::BIGINT, coalesce(sum(bytes), 0)::BIGINT
  FROM (
    SELECT left(stamp, 15) AS hour, zone, host, split_part(split_part(request, ' ', 2), '?', 1) AS path, status,
           count(*) AS hits, sum(bytes) AS bytes
    FROM read_csv('%s', delim = ' ', quote = '"', escape = '\', header = false, auto_detect = false, nullstr = '-', columns = {
      host: 'VARCHAR', client: 'VARCHAR', ident: 'VARCHAR', name: 'VARCHAR', stamp: 'VARCHAR', zone: 'VARCHAR',
      request: 'VARCHAR', status: 'SMALLINT', bytes: 'BIGINT', referer: 'VARCHAR', agent: 'VARCHAR'})
    GROUP BY ALL)
  WHERE path <> '/health'
  GROUP BY ALL ORDER BY 1, 2, 3, 4
) TO '%s' (DELIMITER '\t', HEADER false)`

func benchAggregate(b *bench) error {
	log, out, peerOut := filepath.Join(b.dir, "access.log"), filepath.Join(b.dir, "out"), filepath.Join(b.dir, "duckdb.tsv")
	for _, shape := range []struct {
		sites, paths int
		target       float64
	}{{8, 142, 2}, {30, 7_500, 1}} {
		if err := writeLog(log, loggen.Config{
			Seed: 1, Lines: 5_000_000, Sites: shape.sites, Paths: shape.paths,
			Start: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), Span: 24 * time.Hour,
		}); err != nil {
			return err
		}
		ours := &contender{
			name:    "logmill aggregate",
			command: []string{"bin/logmill", "aggregate", "jobs/examples/pageviews.yaml", "--input", log, "--output", out},
			before:  func() error { return os.RemoveAll(out) },
		}
		peer := &contender{
			name:    "DuckDB",
			command: []string{cmp.Or(os.Getenv("DUCKDB"), "duckdb"), "-c", fmt.Sprintf(pageviewsSQL, log, peerOut)},
			before:  func() error { return os.RemoveAll(peerOut) },
		}
		if err := race("The example job on 5,000,000 lines", 5, ours, peer); err != nil {
			return err
		}
		got, ourErr := sumRows(filepath.Join(out, "page_hourly", "*", "part-*"))
		want, peerErr := sumRows(peerOut)
		if err := cmp.Or(ourErr, peerErr); err != nil {
			return err
		}
		if got != want || got.rows == 0 {
			return fmt.Errorf("the rows differ: logmill has %v, DuckDB %v", got, want)
		}
		fmt.Printf("  both give the same %d rows\n", got.rows)
		b.compare(ours, peer, shape.target)
	}
	return os.Remove(log)
}

func writeLog(name string, config loggen.Config) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	// Syncing keeps the write-back out of the timed runs.
	return errors.Join(loggen.Write(file, config), file.Sync(), file.Close())
}

// A rowSum identifies lines, in whatever order.
type rowSum struct{ rows, hash uint64 }

func sumRows(pattern string) (sum rowSum, err error) {
	names, err := filepath.Glob(pattern)
	for i := 0; i < len(names) && err == nil; i++ {
		var file *os.File
		if file, err = os.Open(names[i]); err != nil {
			break
		}
		lines := bufio.NewScanner(file)
		for lines.Scan() {
			hash := fnv.New64a()
			_, _ = hash.Write(lines.Bytes())
			sum.rows, sum.hash = sum.rows+1, sum.hash+hash.Sum64()
		}
		err = cmp.Or(lines.Err(), file.Close())
	}
	return sum, err
}
