// Package peer has DuckDB compute the example jobs, for tests and benchmarks to compare with.
package peer

import (
	"bufio"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/aggregate"
	"logmill/internal/jobspec"
	"logmill/internal/loggen"
	"logmill/internal/value"
)

//go:embed sql
var scripts embed.FS

// Variable names DuckDB's program.
const Variable = "LOGMILL_TEST_DUCKDB"

// Examples lists the jobs.
var Examples = []string{"pageviews", "traffic", "visitors", "latency", "events", "billing"}

// Command returns one that, run in the directory of an example, writes TABLE.tsv for each of its tables.
func Command(example string) []string {
	prelude, _ := scripts.ReadFile("sql/prelude.sql")
	script, _ := scripts.ReadFile("sql/" + example + ".sql")
	return []string{os.Getenv(Variable), "-c", "\n" + string(prelude) + string(script)}
}

// WriteInput makes up the input of an example, in its directory. It reports the file of the lines.
func WriteInput(dir, example string, config loggen.Config) (string, error) {
	name, write := "logs/access.log", loggen.Write
	switch example {
	case "latency":
		name, config.Timed = "timed/access.log", true
	case "events", "billing":
		name, write = "events/calls.json", loggen.WriteEvents
		if err := writeFile(filepath.Join(dir, "plans.csv"), config, loggen.WritePlans); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, name), writeFile(filepath.Join(dir, name), config, write)
}

func writeFile(name string, config loggen.Config, write func(io.Writer, loggen.Config) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	// Syncing keeps the write-back out of timed runs.
	return errors.Join(write(file, config), file.Sync(), file.Close())
}

// Compare checks an output against what Command wrote beside the job, and returns its rows.
// Only the estimates may differ, by their stated error.
func Compare(job *jobspec.Job, out string) (total int, err error) {
	for i := range job.Tables {
		t := &job.Tables[i]
		got, ours := readRows(t, filepath.Join(out, t.Name, "*", "part-*"))
		want, theirs := readRows(t, filepath.Join(job.Dir(), t.Name+".tsv"))
		if err := cmp.Or(ours, theirs); err != nil {
			return 0, err
		}
		if total += len(got); len(got) != len(want) || len(got) == 0 {
			return 0, fmt.Errorf("%s has %d rows, and DuckDB has %d", t.Name, len(got), len(want))
		}
		for n := range got {
			if got[n] != want[n] && !agree(t, strings.Split(got[n], "\t"), strings.Split(want[n], "\t")) {
				return 0, fmt.Errorf("%s has the row %q, and DuckDB has %q", t.Name, got[n], want[n])
			}
		}
	}
	return total, nil
}

// readRows returns rows in order, without their states, and with times spelt alike.
func readRows(t *jobspec.Table, pattern string) (rows []string, err error) {
	names, err := filepath.Glob(pattern)
	for i := 0; i < len(names) && err == nil; i++ {
		var file *os.File
		if file, err = os.Open(names[i]); err != nil {
			break
		}
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			fields := strings.Split(lines.Text(), "\t")[:len(t.Keys)+len(t.Measures)]
			for k, key := range t.Keys {
				if key.Type.Kind == value.Timestamp && strings.Contains(fields[k], ".") {
					fields[k] = strings.TrimRight(fields[k], "0")
				}
			}
			rows = append(rows, strings.Join(fields, "\t"))
		}
		err = cmp.Or(lines.Err(), file.Close())
	}
	slices.Sort(rows)
	return rows, err
}

func agree(t *jobspec.Table, got, want []string) bool {
	for i, m := range t.Measures {
		a, notOurs := strconv.ParseFloat(got[len(t.Keys)+i], 64)
		b, notTheirs := strconv.ParseFloat(want[len(t.Keys)+i], 64)
		var tolerance float64
		switch {
		case m.Function == aggregate.Distinct && b > aggregate.ExactSet:
			tolerance = 0.035 // over four standard errors
		case m.Function == aggregate.Percentile:
			tolerance = aggregate.Accuracy * 1.001
		case m.Function == aggregate.Average:
			tolerance = 1e-9
		}
		if notOurs != nil || notTheirs != nil || math.Abs(a-b) > tolerance*math.Abs(b) {
			return false
		}
	}
	return slices.Equal(got[:len(t.Keys)], want[:len(t.Keys)])
}
