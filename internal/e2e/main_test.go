package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"logmill/internal/loggen"
	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/internal/testenv"
)

// root is the top of the repository.
var root, _ = filepath.Abs("../..")

func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "logmill-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	build := exec.Command("go", "build", "-o", bin, "./jobs/logmill", "./mapper", "./reducer", "./exporter")
	build.Dir = root
	if said, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, said))
	}
	if err := os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		panic(err)
	}
	m.Run()
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: func(env *testscript.Env) error {
		env.Setenv("EXAMPLES", filepath.Join(root, "jobs", "examples"))
		return nil
	}})
}

// A place is a working directory.
type place struct {
	*testing.T
	dir   string
	files *storage.FS
	env   []string
}

func newPlace(t *testing.T) *place {
	return &place{T: t, dir: t.TempDir(), files: storage.New(t.Context())}
}

func (p *place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *place) path(name string) string { return storage.Resolve(p.dir, name) }

func (p *place) write(name, content string) {
	p.Helper()
	p.must(p.files.RemoveAll(p.path(name)))
	p.must(p.files.WriteFile(p.path(name), []byte(content)))
}

// An outcome is what a program printed.
type outcome struct{ stdout, stderr string }

func (p *place) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
	return cmd
}

// exits runs a program, which must end with the code and never print the password.
func (p *place) exits(code int, args ...string) outcome {
	p.Helper()
	var stdout, stderr bytes.Buffer
	cmd := p.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	o := outcome{stdout.String(), stderr.String()}
	if cmd.ProcessState.ExitCode() != code || strings.Contains(o.stdout+o.stderr, testenv.Password) {
		p.Fatalf("%q: want exit code %d and no password, got %v\n%s%s", args, code, err, o.stdout, o.stderr)
	}
	return o
}

func (p *place) run(args ...string) outcome {
	p.Helper()
	return p.exits(0, args...)
}

func (p *place) contains(text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Errorf("want %q in:\n%s", want, text)
		}
	}
}

type summary struct {
	task.Counts
	ID      string
	Rows    int64
	Pending []string
}

func (p *place) summary(o outcome) (s summary) {
	p.Helper()
	p.must(json.Unmarshal([]byte(o.stdout), &s))
	if s.Lines != s.Accepted+s.Filtered+s.Rejected {
		p.Errorf("the lines do not add up: %+v", s)
	}
	return s
}

func (p *place) same(what string, got, want []string) {
	p.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			p.Fatalf("%s: row %d\n got %q\nwant %q", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		p.Fatalf("%s: got %d rows, want %d", what, len(got), len(want))
	}
}

func newShards(t *testing.T, kind string, n int) (dbs []*testenv.DB, urls []string) {
	for range n {
		db := testenv.NewDB(t, kind)
		dbs, urls = append(dbs, db), append(urls, db.URL)
	}
	return dbs, urls
}

// exampleJob returns the example job with other shards.
func (p *place) exampleJob(urls []string) string {
	source, err := os.ReadFile(filepath.Join(root, "jobs", "examples", "pageviews.yaml"))
	p.must(err)
	before, rest, _ := strings.Cut(string(source), "  connect:\n")
	_, after, _ := strings.Cut(rest, "tables:\n")
	return before + `  connect: ["` + strings.Join(urls, `", "`) + "\"]\ntables:\n" + after
}

func awkwardLog(seed uint64, lines int) string {
	var log strings.Builder
	_ = loggen.Write(&log, loggen.Config{
		Seed: seed, Lines: lines, Sites: 12, Paths: 3000, Awkward: true,
		Start: time.Date(2026, 12, 1, 0, 0, 0, 0, time.FixedZone("", 5*3600+45*60)), Span: 5 * time.Hour,
	})
	return log.String()
}

// await polls until something holds.
func (p *place) await(holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("it never happened")
		}
	}
}

func (p *place) appendLog(text string) {
	p.Helper()
	file, err := os.OpenFile(p.path("logs/access.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	p.must(err)
	_, err = file.WriteString(text)
	p.must(errors.Join(err, file.Close()))
}
