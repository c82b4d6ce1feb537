package batch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"logmill/internal/jobspec"
	"logmill/internal/proptest"
	"logmill/internal/runner"
	"logmill/internal/storage"
)

// A site is a directory of logs, with a job that reads them.
type site struct {
	rapid.TB
	ctx    context.Context
	dir    string
	job    *jobspec.Job
	files  *storage.FS
	serial int
}

func newSite(t *testing.T, reporter rapid.TB) *site {
	s := &site{TB: reporter, ctx: t.Context(), dir: t.TempDir(), files: storage.New(t.Context())}
	var err error
	s.job, err = jobspec.Parse([]byte(`{name: j, input: {paths: [.], format: common}, state: state,
  tables: {t: {keys: {path: path}, measures: {bytes: sum(bytes)}}}}`), filepath.Join(s.dir, "job.yaml"))
	s.must(err)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// lines returns lines that no other call does.
func (s *site) lines(n int) (text string) {
	for range n {
		s.serial++
		text += fmt.Sprintf(`192.0.2.1 - - [03/Mar/2025:10:13:00 +0000] "GET /%d HTTP/1.1" 200 5`+"\n", s.serial)
	}
	return text
}

func (s *site) add(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	file, err := os.OpenFile(s.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	s.must(err)
	_, err = file.WriteString(text)
	s.must(errors.Join(err, file.Close()))
}

func (s *site) read(name string) string {
	data, err := os.ReadFile(s.path(name))
	s.must(err)
	return string(data)
}

func (s *site) rename(from, to string) { s.must(os.Rename(s.path(from), s.path(to))) }
func (s *site) remove(name string)     { s.must(os.Remove(s.path(name))) }

func (s *site) gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	s.must(errors.Join(err, w.Close()))
	return packed.String()
}

var engine = runner.Local{Workers: 2, Memory: 64 << 20}

func (s *site) open() *Store {
	store, err := New(s.files, s.job)
	s.must(err)
	s.must(store.Begin(s.ctx))
	return store
}

func (s *site) take() Taken {
	store := s.open()
	defer store.End()
	taken, err := store.TakeNew(s.ctx, engine)
	s.must(err)
	return taken
}

// expect takes what is new, and then sees that nothing is left.
func (s *site) expect(lines int64, held ...string) {
	s.Helper()
	for _, want := range []int64{lines, 0} {
		taken := s.take()
		if taken.Lines != want || taken.Accepted != want || len(taken.Held) != len(held) {
			s.Fatalf("took %+v, want %d lines and %q held", taken, want, held)
		}
		for i, h := range taken.Held {
			if !strings.Contains(h.Path+": "+h.Reason, held[i]) {
				s.Fatalf("held %+v, want %s", h, held[i])
			}
		}
	}
}

func TestRenamedAndCompressedFilesCountOnce(t *testing.T) {
	s := newSite(t, t)
	s.add("access.log", s.lines(1))
	s.expect(1)
	s.rename("access.log", "access.log.1")
	s.expect(0)
	s.add("archive/old.gz", s.gzipped(s.read("access.log.1")))
	s.remove("access.log.1")
	s.expect(0)
}

func TestIdenticalLinesAndFilesAllCount(t *testing.T) {
	s := newSite(t, t)
	line := s.lines(1)
	s.add("web1/access.log", line+line)
	s.add("web2/access.log", line+line)
	s.expect(4)
	s.add("web3/access.log", line+line)
	s.add("web1/node-1", line+line)
	s.add("web1/node-2", line+line)
	s.expect(6)
	s.rename("web1/access.log", "web1/access.log.1")
	s.add("web1/access.log", line+line)
	s.expect(2)
}

func TestFilesThatOnlyStartAlikeBothCount(t *testing.T) {
	s := newSite(t, t)
	head := s.lines(100)
	s.add("access.log.1", head+s.lines(30))
	s.add("access.log.2", head+s.lines(30))
	s.expect(260)
}

func TestALogThatGrowsAfterItsCopyCountsOnce(t *testing.T) {
	s := newSite(t, t)
	s.add("access.log", s.lines(2))
	s.add("access.log.1", s.read("access.log"))
	s.add("access.log.2.gz", s.gzipped(""))
	s.expect(2)
	s.add("access.log", s.lines(1))
	s.expect(1)
}

func TestHalfALineWaits(t *testing.T) {
	s := newSite(t, t)
	s.add("access.log", strings.TrimSuffix(s.lines(2), "\n"))
	s.expect(1)
	s.add("access.log", "48576\r")
	s.expect(0)
	s.add("access.log", "\n"+strings.TrimSuffix(s.lines(1), "\n"))
	s.expect(1)
	if got := s.read("state/batches/000000002/t/shard=0/part-r-00000"); got != "/2\t548576\n" {
		t.Errorf("the line was read as %q", got)
	}
	s.must(os.Chtimes(s.path("access.log"), time.Time{}, time.Now().Add(-time.Hour)))
	s.expect(1)
	s.add("other.log", strings.TrimSuffix(s.lines(2), "\n"))
	s.expect(1)
	s.rename("other.log", "other.log-20250303")
	s.expect(1)
}

func TestBadFilesStopOnlyThemselves(t *testing.T) {
	s := newSite(t, t)
	archive := s.gzipped(s.lines(500)) + s.gzipped(s.lines(500))
	s.add("cut.gz", archive[:len(archive)-10])
	s.add("good.log", s.lines(3))
	s.add("later.tmp", s.lines(1))
	s.expect(3, "cut.gz: its gzip data is cut short")
	s.add("cut.gz", archive[len(archive)-10:])
	s.add("wrong.log", "v:80 "+s.lines(1))
	s.expect(1000, "wrong.log: no line fits")
	s.remove("wrong.log")
	s.add("good.log", "junk\n") // lines of this file have parsed before
	if taken := s.take(); taken.Rejected != 1 || len(taken.Held) != 0 {
		t.Errorf("took %+v", taken)
	}
}

func TestTheCatalogIsRebuiltFromTheBatches(t *testing.T) {
	s := newSite(t, t)
	for range 3 {
		s.add("access.log", s.lines(70))
		s.expect(70)
	}
	s.remove("state/catalog-000000003.json")
	s.expect(0)
}

func TestOfTwoOverlappingRunsOneTakesTheLines(t *testing.T) {
	s := newSite(t, t)
	s.add("access.log", s.lines(5))
	slow := s.open()
	slow.End() // as on HDFS
	s.expect(5)
	s.add("access.log", s.lines(2))
	if taken, err := slow.TakeNew(t.Context(), engine); err != nil || taken.Lines != 2 || slow.Last != 2 {
		t.Errorf("took %+v (%v)", taken, err)
	}
	s.expect(0)
}

func TestEveryLineCountsOnceUnderAnyRotation(t *testing.T) {
	outer := t
	proptest.Check(t, func(t *rapid.T) {
		s, taken, rotated := newSite(outer, t), int64(0), 0
		if s.add("access.log", ""); rapid.Bool().Draw(t, "only the live file is named") {
			s.job.Input.Paths = []string{s.path(rapid.SampledFrom([]string{"access.log", "*.log"}).Draw(t, "path"))}
			s.expect(0)
		}
		shift := func() { // access.log.1 becomes access.log.2, and so on
			for n := rotated; n > 0; n-- {
				for _, suffix := range []string{"", ".gz"} {
					_ = os.Rename(s.path(fmt.Sprint("access.log.", n, suffix)), s.path(fmt.Sprint("access.log.", n+1, suffix)))
				}
			}
			rotated++
		}
		maybeRun := func() {
			if rapid.IntRange(0, 2).Draw(t, "run") == 0 {
				taken += s.take().Lines
			}
		}
		for range 8 {
			switch rapid.SampledFrom([]string{"grow", "grow", "rename", "copytruncate", "compress"}).Draw(t, "step") {
			case "grow":
				s.add("access.log", s.lines(rapid.SampledFrom([]int{1, 3, 100}).Draw(t, "lines")))
			case "rename":
				shift()
				s.rename("access.log", "access.log.1")
				maybeRun()
				s.add("access.log", "")
				s.add("access.log.1", s.lines(1)) // the server has yet to reopen its log
			case "copytruncate":
				shift()
				s.add("access.log.1", s.read("access.log"))
				maybeRun()
				s.must(os.Truncate(s.path("access.log"), 0))
			case "compress":
				if _, err := os.Stat(s.path("access.log.1")); err == nil {
					packed := s.gzipped(s.read("access.log.1"))
					s.add("access.log.1.gz", packed[:len(packed)/2])
					maybeRun()
					s.add("access.log.1.gz", packed[len(packed)/2:])
					maybeRun()
					s.remove("access.log.1")
				}
			}
			maybeRun()
		}
		s.expect(int64(s.serial) - taken)
	})
}

func TestFilesRotatedBeforeTheJobBeganAreLeftUntilTheyAreNamed(t *testing.T) {
	s := newSite(t, t)
	s.job.Input.Paths = []string{s.path("access.log")}
	s.add("access.log.1", s.lines(100))
	s.add("access.log.2.gz", s.gzipped(s.lines(7)))
	s.add("access.log", s.lines(1))
	s.expect(1)
	s.add("access.log", s.lines(2))
	s.rename("access.log.2.gz", "access.log.3.gz")
	s.add("access.log.2.gz", s.gzipped(s.read("access.log.1")))
	s.rename("access.log", "access.log.1")
	s.expect(2)
	s.job.Input.Paths = []string{s.dir}
	s.expect(107)
}

func TestStateDoesNotGrowWithoutBound(t *testing.T) {
	s := newSite(t, t)
	for n := range 5 {
		s.add(fmt.Sprint("log-", n, "x"), s.lines(1))
		s.expect(1)
		s.remove(fmt.Sprint("log-", n, "x"))
	}
	s.expect(0)
	store := s.open()
	for _, step := range []struct {
		pending       []int
		after         time.Duration
		batches, logs int
	}{{nil, time.Hour, 5, 5}, {[]int{3}, 30 * 24 * time.Hour, 3, 5}, {nil, 100 * 24 * time.Hour, 1, 0}} {
		store.Settle(step.pending)
		s.must(store.Expire(time.Now().Add(step.after)))
		if kept, _ := os.ReadDir(s.path("state/batches")); len(kept) != step.batches || len(store.Logs) != step.logs {
			t.Errorf("%+v leaves %d batches and %d logs", step, len(kept), len(store.Logs))
		}
	}
	if _, err := store.locate(store.Events()); err == nil || !strings.Contains(err.Error(), "deleted long ago") {
		t.Errorf("a rebuild of forgotten logs gives %v", err)
	}
	store.End()
	s.remove("state/catalog-000000005.json")
	if err := store.Read(); err == nil || !strings.Contains(err.Error(), "lost its catalog") {
		t.Errorf("without its catalog, the state gives %v", err)
	}
}

func TestACollectedFileOfJunkIsOnlyRejected(t *testing.T) {
	s := newSite(t, t)
	s.add("collected-1.log", s.lines(1))
	s.expect(1)
	s.add("collected-2.log", "junk\n")
	if taken := s.take(); taken.Rejected != 1 || len(taken.Held) != 0 {
		t.Errorf("took %+v", taken)
	}
}
