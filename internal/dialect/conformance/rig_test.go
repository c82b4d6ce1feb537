package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
	"logmill/internal/testenv"
)

// A rig loads lines of the form `time path bytes duration` into one table, called t.
type rig struct {
	*testing.T
	job *jobspec.Job
}

func newRig(t *testing.T, table string, urls ...string) rig {
	job, err := jobspec.Parse(fmt.Appendf(nil, `
name: test
input: {format: '$time_iso8601 "$uri" $body_bytes_sent $request_time'}
shards: {key: path, function: crc32, connect: ["%s"]}
tables:
  t:%s`, strings.Join(urls, `", "`), table), "job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return rig{t, job}
}

func line(path string, bytes int) string {
	return fmt.Sprintf("2025-03-03T10:00:00Z \"%s\" %d 0.1\n", path, bytes)
}

// march returns the literal for the day of each line.
func march(db *testenv.DB) string {
	return by{"": "'2025-03-03'", "oracle": "DATE '2025-03-03'"}.of(db)
}

func manyLines(count int) string {
	var lines strings.Builder
	for n := range count {
		lines.WriteString(line(fmt.Sprint("/", n), 1))
	}
	return lines.String()
}

func (r rig) aggregate(lines string, reducers int) *output.Dir {
	r.Helper()
	dir, files := r.TempDir(), storage.New(r.Context())
	log, out := storage.File{Path: filepath.Join(dir, "log"), Size: int64(len(lines))}, filepath.Join(dir, "out")
	if err := os.WriteFile(log.Path, []byte(lines), 0o666); err != nil {
		r.Fatal(err)
	}
	result, err := runner.Aggregate(r.Context(), runner.Local{Workers: 2, Reducers: reducers, Memory: 64 << 20},
		runner.Work{Job: r.job, Files: files, Ranges: input.Whole([]storage.File{log}), Dir: out})
	if err != nil || result.Rejected > 0 || len(result.Held) > 0 {
		r.Fatalf("%+v (%v)", result, err)
	}
	opened, err := output.Open(files, out)
	if err != nil {
		r.Fatal(err)
	}
	return opened
}

func (r rig) load(o *output.Dir) (rows int64, err error) {
	shards, err := load.Open(r.job, storage.New(r.Context()), load.ReadWrite)
	if err != nil {
		return 0, err
	}
	results, err := shards.Load(r.Context(), o)
	for _, result := range results {
		rows += result.Rows
	}
	return rows, err
}

func (r rig) mustLoad(lines string, wantRows int64) {
	r.Helper()
	if rows, err := r.load(r.aggregate(lines, 2)); err != nil || rows != wantRows {
		r.Fatalf("loaded %d rows, want %d: %v", rows, wantRows, err)
	}
}
