package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"logmill/internal/command"
	"logmill/internal/task"
	"logmill/internal/testenv"
)

// A site runs a job over a directory of logs, into a table called t.
type site struct {
	*testing.T
	dir  string
	dbs  []*testenv.DB
	keep string
}

func newSite(t *testing.T, kind string, shards int) *site {
	s := &site{T: t, dir: t.TempDir(), keep: "7d"}
	s.must(os.Mkdir(s.path("logs"), 0o777))
	for range shards {
		s.dbs = append(s.dbs, testenv.NewDB(t, kind))
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) define(table string, dbs ...*testenv.DB) {
	if dbs == nil {
		dbs = s.dbs
	}
	var urls []string
	for _, db := range dbs {
		urls = append(urls, db.URL)
	}
	s.must(os.WriteFile(s.path("job.yaml"), fmt.Appendf(nil, `
name: test
input: {paths: [logs], format: '$time_iso8601 "$uri" $body_bytes_sent'}
state: state
keep: %s
shards: {key: path, function: crc32, connect: ["%s"]}
tables:
  t: {%s}`, s.keep, strings.Join(urls, `", "`), table), 0o666))
}

// log writes a file with a line of five bytes for each time and path, of which there are ten.
func (s *site) log(name string, times ...string) {
	var lines strings.Builder
	for _, at := range times {
		for n := range 10 {
			fmt.Fprintf(&lines, "%s:00:00Z \"/%d\" 5\n", at, n)
		}
	}
	s.must(os.WriteFile(s.path("logs/"+name), []byte(lines.String()), 0o666))
}

func (s *site) try(options command.RunOptions) (counts task.Counts, err error) {
	var out strings.Builder
	job, err := command.New(s.Context(), s.path("job.yaml"), &out, true)
	s.must(err)
	options.Engine = command.EngineOptions{Name: "local", Memory: "1GiB"}
	err = job.Run(s.Context(), options)
	_ = json.Unmarshal([]byte(out.String()), &counts) // there are none after a refusal
	return counts, err
}

func (s *site) run(rebuild string) task.Counts {
	s.Helper()
	counts, err := s.try(command.RunOptions{Rebuild: rebuild})
	s.must(err)
	return counts
}

func (s *site) export(batch int) error {
	job, err := command.New(s.Context(), s.path("job.yaml"), &strings.Builder{}, false)
	s.must(err)
	return job.Export(s.Context(), command.ExportOptions{Dir: s.path(fmt.Sprintf("state/batches/%09d", batch))})
}

func (s *site) refused(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Fatalf("got %v, want %s", err, want)
	}
}

func (s *site) refuse(rebuild, want string) {
	s.Helper()
	_, err := s.try(command.RunOptions{Rebuild: rebuild})
	s.refused(err, want)
}

// expect adds up the values of a selection over the shards.
func (s *site) expect(selection string, want int) {
	s.Helper()
	got := 0
	for _, db := range s.dbs {
		var n int
		_, _ = fmt.Sscan(db.Rows("SELECT " + selection)[0], &n) // NULL is 0
		got += n
	}
	if got != want {
		s.Fatalf("%s gives %d, want %d", selection, got, want)
	}
}

const (
	hourly    = "keys: {bucket: hour(time), path: path}, measures: {hits: count()}"
	withBytes = "keys: {bucket: hour(time), path: path}, measures: {hits: count(), bytes: sum(bytes)}"
)

func TestARebuildGetsPastAChange(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		s := newSite(t, kind, 3)
		s.define(hourly, s.dbs[:2]...)
		s.log("a", "2025-03-01T10", "2025-03-02T10")
		s.log("b", "2025-03-03T10", "2025-03-03T11")
		s.run("")
		s.log("c", "2025-03-04T10")
		_, err := s.try(command.RunOptions{NoLoad: true})
		s.must(err)

		// A new measure and a new shard, over one hour, which widens to take in the pending batch.
		s.define(withBytes)
		s.refuse("", "--rebuild")
		s.must(os.Rename(s.path("logs/a"), s.path("a")))
		s.refuse("2025-03-02..2025-03-03", "logs/a")
		s.run("2025-03-03T11:10..2025-03-03T11:20")
		s.expect("sum(hits) FROM t", 50)
		s.expect("sum(bytes) FROM t", 100)
		s.log("d", "2025-03-03T10")
		s.run("")
		s.expect("sum(bytes) FROM t", 150)

		// Other keys, and fewer shards in another order.
		s.dbs = []*testenv.DB{s.dbs[2], s.dbs[0]}
		s.define("keys: {path: path}, measures: {hits: count()}")
		s.refuse("2025-03-03..2025-03-03", "--rebuild all")
		s.refuse("all", "are gone")
		s.must(os.Rename(s.path("a"), s.path("logs/renamed")))
		_, err = s.try(command.RunOptions{NoLoad: true, Rebuild: "all"})
		s.must(err)
		s.log("e", "2025-03-05T10")
		_, err = s.try(command.RunOptions{NoLoad: true})
		s.must(err)
		s.refused(s.export(6), "load that first")
		s.must(s.export(5))
		s.run("")
		s.expect("count(*) FROM t WHERE hits = 7", 10)
		s.expect("sum(hits) FROM t", 70)
	})
}

func TestExpiredRowsGoAndStayGone(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		daysAgo := func(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format("2006-01-02T15") }
		for _, key := range []string{"hour", "day"} {
			s, table := newSite(t, kind, 1), strings.Replace(hourly, "hour", key, 1)
			s.define(table)
			s.log("a", daysAgo(40), daysAgo(20), daysAgo(1))
			var many strings.Builder // more than one step deletes
			for n := range 6000 {
				fmt.Fprintf(&many, "%s:00:00Z \"/old/%d\" 5\n", daysAgo(35), n)
			}
			s.must(os.WriteFile(s.path("logs/many"), []byte(many.String()), 0o666))
			s.run("")
			s.log("pending", daysAgo(40))
			_, err := s.try(command.RunOptions{NoLoad: true})
			s.must(err)
			s.define(table + ", retain: 30d")
			s.run("")
			s.expect("count(*) FROM t", 20)

			// Even under a longer `retain`, a late line would make only part of its row.
			s.define(table + ", retain: 60d")
			s.log("late", daysAgo(40), daysAgo(20))
			if counts := s.run(""); counts != (task.Counts{Lines: 20, Accepted: 10, Filtered: 10, Expired: 10}) {
				t.Errorf("got %+v", counts)
			}
			s.expect("sum(hits) FROM t", 30)
			s.run("all")
			s.expect("sum(hits) FROM t", 6060)
		}
	})
}

func TestBatchesAndTheLedgerExpire(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		s := newSite(t, kind, 1)
		s.define(hourly)
		for n := range 5 {
			s.log(fmt.Sprint("log", n), fmt.Sprint("2025-03-01T1", n))
			s.run("")
		}
		// A backup from before any batch is caught up.
		empty := func() { s.dbs[0].Exec("DELETE FROM t;\nDELETE FROM logmill_ledger") }
		empty()
		s.run("")
		s.expect("sum(hits) FROM t", 50)

		s.must(os.CopyFS(s.path("saved"), os.DirFS(s.path("state/batches/000000002"))))
		s.keep = "0s"
		s.define(hourly)
		s.run("")
		s.run("")
		s.expect("count(*) FROM logmill_ledger", 2)
		s.must(os.Rename(s.path("saved"), s.path("state/batches/000000002")))
		s.refused(s.export(2), "count twice")
		s.expect("sum(hits) FROM t", 50)

		empty()
		s.refuse("", "which have expired")
		s.refuse("2025-03-01..2025-03-01", "--rebuild all")
		s.run("all")
		s.expect("sum(hits) FROM t", 50)
		s.dbs[0].Exec("DROP TABLE t")
		s.refuse("", "is gone")
	})
}

func TestALedgerStaysSmallUnderFrequentRuns(t *testing.T) {
	s := newSite(t, "sqlite", 1)
	s.define(hourly)
	for n := range 210 {
		s.log(fmt.Sprint("log", n, "x"), "2025-03-01T10")
		s.run("")
	}
	s.expect("count(*) FROM logmill_ledger", 112)
	s.refused(s.export(1), "count twice")
	s.expect("sum(hits) FROM t", 2100)
}

func TestADeadlockCountsOnce(t *testing.T) {
	testenv.EachKind(t, []string{"mysql", "mariadb"}, func(t *testing.T, kind string) {
		s := newSite(t, kind, 1)
		s.define(hourly)
		s.log("a", "2025-03-01T10")
		s.run("")
		s.log("b", "2025-03-01T10")
		db, ran := s.dbs[0], make(chan error)
		db.Exec("CREATE TABLE ballast (n INT)")
		other, err := db.Connect(t.Context())
		s.must(err)
		defer other.Close(nil)
		lock := func(path string) string {
			return "SELECT hits FROM t WHERE bucket = '2025-03-01 10:00:00' AND path = '" + path + "' FOR UPDATE"
		}
		// The transaction that has written less is the one that gives way.
		s.must(other.Begin(t.Context()))
		s.must(other.Run(t.Context(), "INSERT INTO ballast VALUES (1)"+strings.Repeat(", (1)", 1000), lock("/9")))
		go func() {
			_, err := s.try(command.RunOptions{})
			ran <- err
		}()
		for db.Rows("SELECT count(*) FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'")[0] == "0" {
			time.Sleep(150 * time.Millisecond) // the server keeps its answer for a tenth of a second
		}
		s.must(other.Run(t.Context(), lock("/0")))
		s.must(other.Commit())
		s.must(<-ran)
		s.expect("sum(hits) FROM t", 20)
	})
}
