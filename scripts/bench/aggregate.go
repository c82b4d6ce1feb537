package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"logmill/internal/jobspec"
	"logmill/internal/loggen"
	"logmill/internal/peer"
)

// day shapes five million lines with about 100,000 groups in the pageviews example.
var day = loggen.Config{
	Seed: 1, Lines: 5_000_000, Sites: 8, Paths: 142, Clients: 500_000, Accounts: 100_000,
	Start: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), Span: 24 * time.Hour,
}

// manyGroups has over a million.
var manyGroups = loggen.Config{Seed: 1, Lines: day.Lines, Sites: 30, Paths: 7_500, Start: day.Start, Span: day.Span}

func benchAggregate(b *bench) error {
	return inTurn(
		func() error { return b.againstDuckDB("pageviews", "", day, nil, 4) },
		func() error { return b.againstDuckDB("pageviews", ", many groups", manyGroups, nil, 2) },
		func() error { return b.againstDuckDB("pageviews", ", as eight gzip files", day, compress, 2) },
	)
}

func benchExample(example string, target float64) func(*bench) error {
	return func(b *bench) error { return b.againstDuckDB(example, "", day, nil, target) }
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func compress(log string) error {
	_, err := shell(`split -n l/8 --filter 'gzip >$FILE.gz' "$1" "$1". && rm "$1"`, log)
	return err
}

// prepare puts an example and its input in a directory of its own, and returns the job file and the file of lines.
func (b *bench) prepare(example string, config loggen.Config) (job, log string, err error) {
	dir := filepath.Join(b.dir, example)
	source, err := os.ReadFile(filepath.Join("jobs", "examples", example+".yaml"))
	if err := cmp.Or(err, os.RemoveAll(dir)); err != nil {
		return "", "", err
	}
	job = filepath.Join(dir, "job.yaml")
	log, err = peer.WriteInput(dir, example, config)
	return job, log, cmp.Or(err, os.WriteFile(job, source, 0o666))
}

func aggregator(name, job string, more ...string) *contender {
	out := filepath.Join(filepath.Dir(job), "out")
	return &contender{
		name: name, command: append([]string{"bin/logmill", "aggregate", job, "--output", out}, more...),
		before: func() error { return os.RemoveAll(out) },
	}
}

func (b *bench) againstDuckDB(example, variant string, config loggen.Config, change func(log string) error, target float64) error {
	file, log, err := b.prepare(example, config)
	if err == nil && change != nil {
		err = change(log)
	}
	if err != nil {
		return err
	}
	ours, theirs := aggregator("logmill aggregate", file), &contender{name: "DuckDB", command: peer.Command(example), dir: filepath.Dir(file)}
	if err := race(fmt.Sprintf("The %s example on %d lines%s", example, config.Lines, variant), 5, ours, theirs); err != nil {
		return err
	}
	job, err := jobspec.Load(file)
	if err != nil {
		return err
	}
	rows, err := peer.Compare(job, filepath.Join(job.Dir(), "out"))
	if err != nil {
		return err
	}
	fmt.Printf("  both give the same %d rows\n", rows)
	b.compare(ours, theirs, target)
	return os.RemoveAll(job.Dir())
}
