package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"logmill/internal/testenv"
)

var fourFiles = []string{"jdbc:sqlite:0.db", "jdbc:sqlite:1.db", "jdbc:sqlite:2.db", "jdbc:sqlite:3.db"}

func TestLocalEngineAgreesWithNaive(t *testing.T) {
	p, log := newPlace(t), awkwardLog(1, 150_000)
	want, counts := naive(log, 4)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/access.log", log)
	ids := map[string]bool{}
	for i, flags := range []string{"", "--mappers 1", "--mappers 5 --reducers 7 --memory 16MiB"} {
		out := fmt.Sprint("out", i)
		got := p.summary(p.run(append([]string{"logmill", "aggregate", "job.yaml", "--json", "--output", out}, strings.Fields(flags)...)...))
		if ids[got.ID] = true; got.Counts != counts || len(ids) != 1 {
			t.Errorf("%s gives %+v, want %+v and one id", flags, got, counts)
		}
		p.same(flags, p.outputRows(out), want)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	p := newPlace(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	// The shell makes the input, because a child's peak size starts from its parent's.
	p.write("measure.sh", `
		mkdir logs
		seq -f 'v:80 h - - [03/Mar/2025:10:00:01 +0000] "GET /a/path/that/no/other/line/has/%.0f HTTP/1.1" 200 1 "-" "-"' 1500000 >logs/keys
		{ head -n 1 logs/keys; head -c 200000000 /dev/zero | tr '\0' x; echo; head -n 1 logs/keys; } >logs/long
		logmill aggregate job.yaml --json --output out --memory 32MiB &
		while peak=$(grep -s VmHWM /proc/$!/status); do echo "$peak" >peak; sleep 0.01; done
		wait $!`)
	if got := p.summary(p.run("sh", "measure.sh")); got.Rows != 1_500_000 || got.Rejected != 1 || got.Accepted != 1_500_002 {
		t.Errorf("got %+v", got)
	}
	peak, err := os.ReadFile(p.path("peak"))
	p.must(err)
	var kib int
	if _, err := fmt.Sscanf(string(peak), "VmHWM: %d", &kib); err != nil || kib > 80<<10 {
		t.Errorf("under a limit of 32 MiB, the peak was %s", peak)
	}
}

func TestRunGivesNaiveRowsInEveryDatabase(t *testing.T) {
	testenv.EachKind(t, testenv.Kinds, func(t *testing.T, kind string) {
		p, first, second := newPlace(t), awkwardLog(1, 20_000), awkwardLog(2, 20_000)
		dbs, urls := newShards(t, kind, 3)
		p.write("job.yaml", p.exampleJob(urls))
		p.write("logs/a.log", first)
		p.run("logmill", "check", "job.yaml")
		p.run("logmill", "run", "job.yaml")
		p.write("logs/b.log", second)
		for _, lines := range []int64{20_000, 0} {
			if got := p.summary(p.run("logmill", "run", "job.yaml", "--json")); got.Lines != lines {
				t.Errorf("read %d lines, want %d", got.Lines, lines)
			}
		}
		want, _ := naive(first+second, 3)
		p.same("the tables", tableRows(dbs), want)
		for _, statement := range []string{"DROP TABLE page_hourly", "WITH x AS (SELECT 1) DELETE FROM page_hourly", "SELECT 1; DELETE FROM page_hourly"} {
			p.exits(1, "logmill", "query", "job.yaml", statement)
		}
		p.same("after queries that write", tableRows(dbs), want)
	})
}

func TestAShardThatIsDownHoldsUpNoOther(t *testing.T) {
	p, log := newPlace(t), awkwardLog(1, 2000)
	dbs, urls := newShards(t, "mysql", 3)
	down := true
	urls[2] = dbs[2].Proxied(func([]byte) testenv.Fate {
		if down {
			return testenv.CutBefore
		}
		return testenv.Pass
	})
	// This time the password comes from a file.
	p.write("job.yaml", strings.NewReplacer("user=logmill&password="+testenv.Password, "",
		"  key: site", "  username: logmill\n  password_file: secret\n  key: site").Replace(p.exampleJob(urls)))
	p.write("secret", testenv.Password+"\r\n")
	p.write("logs/a.log", log)
	failed := p.exits(75, "logmill", "run", "job.yaml", "--json")
	p.contains(failed.stderr, "shard 2 (mysql://127.0.0.1")
	first := p.summary(failed)
	if len(first.Pending) != 1 || int(first.Rows) != len(tableRows(dbs[:2])) {
		t.Errorf("got %+v", first)
	}
	down = false
	want, _ := naive(log, 3)
	if second := p.summary(p.run("logmill", "run", "job.yaml", "--json")); int(first.Rows+second.Rows) != len(want) || len(second.Pending) > 0 {
		t.Errorf("then got %+v", second)
	}
	p.same("the tables", tableRows(dbs), want)
	p.write("secret", "wrong")
	p.contains(p.exits(1, "logmill", "run", "job.yaml").stderr, "Access denied")
}

func TestInterruptLeavesNoOutput(t *testing.T) {
	p := newPlace(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/a.log", "")
	p.must(os.Truncate(p.path("logs/a.log"), 1<<40)) // a hole, which takes minutes to read
	cmd := p.command("logmill", "aggregate", "job.yaml", "--output", "out")
	p.must(cmd.Start())
	p.await(func() bool {
		_, err := os.Stat(p.path("out"))
		return err == nil
	})
	p.must(cmd.Process.Signal(syscall.SIGINT))
	err := cmd.Wait()
	if left, _ := os.ReadDir(p.path("out")); cmd.ProcessState.ExitCode() != 1 || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}

// TestPublicLogs reads public logs that are not ours to ship, if they lie beside the checkout.
func TestPublicLogs(t *testing.T) {
	dir := filepath.Join(root, "..", "shared", "logs")
	if _, err := os.Stat(dir); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct {
		file, format                             string
		lines, wellFormed, bytes, clients, paths int64
		statuses                                 map[int64]int64
	}{
		{"apache-combined-2015.log", "combined", 10_000, 9_999, 2_747_282_505, 1_753, 1_368,
			map[int64]int64{200: 9125, 206: 45, 301: 164, 304: 445, 403: 2, 404: 213, 416: 2, 500: 3}},
		{"nginx-main-shop-2019.log", "combined", 1_000, 1_000, 18_963_364, 101, 751, nil},
		{"apache-vhost-combined.log", "vhost_combined", 7, 6, 3_517, 1, 6, nil},
	} {
		t.Run(c.file, func(t *testing.T) {
			testenv.EachKind(t, testenv.Kinds, func(t *testing.T, kind string) {
				p := newPlace(t)
				_, urls := newShards(t, kind, 4)
				p.write("job.yaml", fmt.Sprintf(`
name: public
input: {paths: [%q], format: %s}
state: state
shards: {key: k, function: crc32, connect: ["%s"]}
tables:
  paths: {keys: {k: path}, measures: {hits: count(), bytes: sum(bytes)}}
  clients: {keys: {k: client}, measures: {hits: count()}}
  statuses: {keys: {k: status, referer: referer, agent: agent, hour: hour(time)}, measures: {hits: count()}}
`, filepath.Join(dir, c.file), c.format, strings.Join(urls, `", "`)))
				got := p.summary(p.run("logmill", "run", "job.yaml", "--json"))
				figures := []int64{got.Lines, got.Accepted, p.total("sum(hits) FROM paths"), p.total("sum(bytes) FROM paths"), p.total("count(*) FROM clients"), p.total("count(*) FROM paths")}
				if want := []int64{c.lines, c.wellFormed, c.wellFormed, c.bytes, c.clients, c.paths}; fmt.Sprint(figures) != fmt.Sprint(want) {
					t.Errorf("got %v, want %v", figures, want)
				}
				for status, want := range c.statuses {
					if got := p.total(fmt.Sprint("sum(hits) FROM statuses WHERE k = ", status)); got != want {
						t.Errorf("status %d has %d hits, want %d", status, got, want)
					}
				}
			})
		})
	}
}

// total adds up one value from each shard.
func (p *place) total(selection string) (total int64) {
	for line := range strings.Lines(p.run("logmill", "query", "--json", "job.yaml", "SELECT "+strings.Replace(selection, " FROM", " AS n FROM", 1)).stdout) {
		var row struct{ N int64 }
		p.must(json.Unmarshal([]byte(line), &row))
		total += row.N
	}
	return total
}
