package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"logmill/internal/jobspec"
	"logmill/internal/loggen"
	"logmill/internal/peer"
	"logmill/internal/testenv"
)

// anHour has groups on both sides of the sizes up to which sketches are exact.
var anHour = loggen.Config{
	Seed: 1, Lines: 60_000, Sites: 30, Paths: 50, Clients: 20_000, Accounts: 300, Start: time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC), Span: time.Hour - 5*time.Second,
}

func (p *place) copyExamples() {
	p.must(os.CopyFS(p.dir, os.DirFS(filepath.Join(root, "jobs", "examples"))))
}

func (p *place) job(name string) *jobspec.Job {
	job, err := jobspec.Load(p.path(name))
	p.must(err)
	return job
}

func TestEveryExampleRunsOnItsSample(t *testing.T) {
	p := newPlace(t)
	p.copyExamples()
	jobs, err := filepath.Glob(p.path("*.yaml"))
	if err != nil || len(jobs) != len(peer.Examples) {
		t.Fatalf("the examples are %q (%v)", jobs, err)
	}
	for _, job := range jobs {
		if got := p.summary(p.run("logmill", "run", job, "--json")); got.Rows == 0 || got.Rejected > 0 {
			t.Errorf("%s gives %+v", job, got)
		}
		p.run("logmill", "check", job)
	}
}

func TestExamplesAgreeWithDuckDB(t *testing.T) {
	testenv.Service(t, peer.Variable)
	for _, example := range peer.Examples {
		t.Run(example, func(t *testing.T) {
			p := newPlace(t)
			p.copyExamples()
			_, err := peer.WriteInput(p.dir, example, anHour)
			p.must(err)
			p.run(peer.Command(example)...)
			p.run("logmill", "aggregate", example+".yaml", "--output", "out", "--memory", "16MiB")
			_, err = peer.Compare(p.job(example+".yaml"), p.path("out"))
			p.must(err)
		})
	}
}

// everyMeasure extends the billing example.
const everyMeasure = `      calls: count()
      spent: sum(duration)
      mean: avg(duration)
      price: avg(amount)
      quickest: min(duration)
      latest: max(ts)
      p95:`

// billing writes that job for some databases, and its input, which it returns.
func (p *place) billing(urls []string) string {
	p.copyExamples()
	source, err := os.ReadFile(p.path("billing.yaml"))
	p.must(err)
	p.write("job.yaml", strings.NewReplacer("      p95:", everyMeasure,
		"jdbc:sqlite:billing0.db, jdbc:sqlite:billing1.db", `"`+strings.Join(urls, `", "`)+`"`).Replace(string(source)))
	name, err := peer.WriteInput(p.dir, "billing", anHour)
	p.must(err)
	events, err := os.ReadFile(name)
	p.must(err)
	return string(events)
}

func billingRows(dbs []*testenv.DB) (rows []string) {
	for shard, db := range dbs {
		rows = slices.Concat(rows, db.Rows(fmt.Sprintf("SELECT %d, t.* FROM billing_daily t", shard)), db.Rows(fmt.Sprintf("SELECT %d, t.* FROM slow_calls t", shard)))
	}
	return rows
}

func TestTwelveRunsEqualOneForEveryMeasure(t *testing.T) {
	testenv.EachKind(t, testenv.Kinds, func(t *testing.T, kind string) {
		once, often := newPlace(t), newPlace(t)
		whole, urls := newShards(t, kind, 2)
		events := once.billing(urls)
		once.run("logmill", "run", "job.yaml")
		pieces, urls := newShards(t, kind, 2)
		often.billing(urls)
		often.must(os.Remove(often.path("events/calls.json")))
		for n, lines := range slices.Collect(slices.Chunk(slices.Collect(strings.Lines(events)), anHour.Lines/12)) {
			often.write(fmt.Sprint("events/part", n), strings.Join(lines, ""))
			often.run("logmill", "run", "job.yaml")
		}
		often.same("twelve runs", billingRows(pieces), billingRows(whole))
		often.run("logmill", "run", "job.yaml", "--rebuild", "2026-12-01..2026-12-01")
		often.same("a rebuild", billingRows(pieces), billingRows(whole))
	})
}

func TestBothEnginesGiveTheSameReport(t *testing.T) {
	p, hdfs := newCluster(t)
	load := func(dir func() string) []string {
		dbs, urls := newShards(t, "sqlite", 2)
		p.must(os.RemoveAll(p.dir))
		p.billing(urls)
		p.run("exporter", "--job", "job.yaml", "--export-dir", dir())
		return billingRows(dbs)
	}
	want := load(func() string {
		p.run("logmill", "aggregate", "job.yaml", "--output", "out")
		return "out"
	})
	p.same("the engine", load(func() string {
		p.run("logmill", "aggregate", "job.yaml", "--output", "out", "--engine", "hadoop", "--mappers", "2", "--reducers", "2")
		return "out"
	}), want)
	p.same("the engine on several cores", load(func() string {
		p.run("logmill", "aggregate", "job.yaml", "--output", "out", "--engine", "hadoop", "-D", "mapreduce.map.cpu.vcores=3", "-D", "yarn.app.mapreduce.am.resource.cpu-vcores=3")
		return "out"
	}), want)
	p.same("the plain line", load(func() string {
		p.must(p.files.CopyTree(p.path("events"), hdfs+"/events"))
		p.run("sh", "-c", p.pasted("--input", hdfs+"/events", "--output", hdfs+"/out"))
		return hdfs + "/out"
	}), want)
}
