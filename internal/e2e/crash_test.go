package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"logmill/internal/testenv"
)

// TestKillsAtRandomInstants kills runs while a log grows and is rotated, and a shard's connections are cut.
// LOGMILL_TEST_KILLS and LOGMILL_TEST_SEED set its length and its seed.
func TestKillsAtRandomInstants(t *testing.T) {
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("LOGMILL_TEST_KILLS"), "40"))
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("LOGMILL_TEST_SEED"), "1"), 10, 64)
	p, random := newPlace(t), rand.New(rand.NewPCG(seed, 0))
	dbs, urls := newShards(t, "mysql", 2)
	dbs = append(dbs, testenv.NewDB(t, "sqlite"))
	var calm atomic.Bool
	var cuts atomic.Int64
	cutting := rand.New(rand.NewPCG(seed, 1))
	urls = append(urls, dbs[2].URL)
	urls[0] = dbs[0].Proxied(func(sent []byte) testenv.Fate {
		odds := 100
		if bytes.Contains(sent, []byte("COMMIT")) {
			odds = 3
		}
		if calm.Load() || cutting.IntN(odds) > 0 {
			return testenv.Pass
		}
		cuts.Add(1)
		return []testenv.Fate{testenv.CutBefore, testenv.CutAfter}[cutting.IntN(2)]
	})
	p.write("job.yaml", strings.Replace(p.exampleJob(urls), "[logs/]", "[logs/access.log]", 1)+"keep: 0s\n")
	p.write("logs/access.log", "")
	p.run("logmill", "run", "job.yaml", "--no-load")

	written := make(chan string)
	go func() { written <- p.keepLogging(rand.New(rand.NewPCG(seed, 2)), &calm) }()
	// Most kills must land within a run, however fast this machine is.
	span := 200 * time.Millisecond
	for killed := 0; killed < kills; {
		args := []string{"logmill", "run", "job.yaml"}
		if random.IntN(10) == 0 {
			args = append(args, "--rebuild", "2026-11-30T20..2026-11-30T21")
		}
		run := p.start(args...)
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = run.Process.Kill() })
		_ = run.Wait()
		switch timer.Stop(); run.ProcessState.ExitCode() {
		case -1:
			killed, span = killed+1, min(span*11/10, time.Second)
		case 0, 75:
			span = span * 8 / 10
		default: // a rebuild may meet a file in the midst of its rotation
			if len(args) == 3 || !strings.Contains(run.said(), "nothing was rebuilt") {
				t.Error(run.said())
				killed = kills
			}
		}
	}
	calm.Store(true)
	log := <-written
	p.run("logmill", "run", "job.yaml")
	want, counts := naive(log, 3)
	p.same("the tables", tableRows(dbs), want)
	p.contains(p.run("logmill", "status", "job.yaml", "--json").stdout, fmt.Sprintf(`"totals":{"lines":%d,"accepted":%d,`, counts.Lines, counts.Accepted))
	if t.Logf("%d kills and %d cuts over %d lines", kills, cuts.Load(), counts.Lines); cuts.Load() == 0 {
		t.Error("no connection was cut")
	}
}

// keepLogging writes a log, half a line at a time, and has the real logrotate rotate it in each of its ways. It returns all that it wrote.
func (p *place) keepLogging(random *rand.Rand, stop *atomic.Bool) string {
	var all strings.Builder
	delay := []string{"delaycompress", "nodelaycompress"}[random.IntN(2)] // were it to change, logrotate would overwrite a file
	for round := uint64(0); !stop.Load(); round++ {
		lines := awkwardLog(round, 50+random.IntN(200))
		all.WriteString(lines)
		half := random.IntN(len(lines))
		p.appendLog(lines[:half])
		time.Sleep(20 * time.Millisecond)
		p.appendLog(lines[half:])
		if random.IntN(12) == 0 {
			how := []string{"create", "nocreate", "copytruncate"}[random.IntN(3)] + "\n" + delay
			p.write("rotate.conf", fmt.Sprintf("%s {\nrotate 900\ncompress\n%s\n}\n", p.path("logs/access.log"), how))
			if said, err := p.command("/usr/sbin/logrotate", "--force", "--state", "/dev/null", "rotate.conf").CombinedOutput(); err != nil {
				p.Errorf("%v: %s", err, said)
			}
		}
	}
	return all.String()
}

func TestTwelveRunsEqualOne(t *testing.T) {
	p, log := newPlace(t), awkwardLog(1, 12_000)
	dbs, urls := newShards(t, "sqlite", 2)
	p.write("job.yaml", p.exampleJob(urls))
	p.write("logs/access.log", "")
	for lines := range slices.Chunk(slices.Collect(strings.Lines(log)), 1000) {
		p.appendLog(strings.Join(lines, ""))
		p.run("logmill", "run", "job.yaml")
	}
	want, _ := naive(log, 2)
	p.same("twelve runs", tableRows(dbs), want)
	p.run("logmill", "run", "job.yaml", "--rebuild", "all")
	p.same("one", tableRows(dbs), want)
}

func TestAnOlderStateIsRefused(t *testing.T) {
	p := newPlace(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/a", awkwardLog(1, 100))
	p.run("sh", "-c", "logmill run job.yaml && cp -R state old")
	p.write("logs/b", awkwardLog(2, 100))
	p.run("sh", "-c", "logmill run job.yaml && rm -R state && mv old state")
	p.contains(p.exits(1, "logmill", "run", "job.yaml").stderr, "is an old copy")
	// Out of the shards' reach, it makes a second batch 2.
	p.write("away.yaml", p.exampleJob([]string{"jdbc:sqlite:x/0", "jdbc:sqlite:x/1", "jdbc:sqlite:x/2", "jdbc:sqlite:x/3"}))
	p.run("logmill", "run", "away.yaml", "--no-load")
	p.contains(p.exits(1, "logmill", "run", "job.yaml").stderr, "is an old copy")
	p.contains(p.exits(1, "exporter", "--job", "job.yaml", "--export-dir", "state/batches/000000002").stderr, "is an old copy")
}

func TestOverlappingRunsOnHDFS(t *testing.T) {
	p, hdfs := newCluster(t)
	dbs, urls := newShards(t, "postgresql", 2)
	p.write("job.yaml", strings.NewReplacer("state/", hdfs+"/state", "[logs/]", "["+hdfs+"/logs]").Replace(p.exampleJob(urls)))
	all := ""
	for round := range uint64(4) {
		all += awkwardLog(round, 2000)
		p.write(fmt.Sprint(hdfs, "/logs/", round), awkwardLog(round, 2000))
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() {
				if said, err := p.command("logmill", "run", "job.yaml").CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, said)
				}
			})
		}
		runs.Wait()
	}
	open, err := p.files.Create(hdfs + "/logs/open")
	p.must(err)
	_, err = open.Write([]byte(awkwardLog(9, 1000)))
	p.must(cmp.Or(err, open.(interface{ Hsync() error }).Hsync()))
	waiting := p.run("logmill", "run", "job.yaml")
	p.contains(waiting.stderr, "is open for writing", "read 0 lines")
	p.must(open.Close())
	p.run("logmill", "run", "job.yaml")
	want, _ := naive(all+awkwardLog(9, 1000), 2)
	p.same("the tables", tableRows(dbs), want)
}

func TestAFullDiskLosesNothing(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_REQUIRED")
	p, log := newPlace(t), awkwardLog(1, 30_000)
	dbs, urls := newShards(t, "sqlite", 2)
	p.write("job.yaml", p.exampleJob(urls))
	p.write("logs/a", log)
	p.write("grow.sh", `
		mkdir state && mount -t tmpfs -o size=4k none state || exit
		for size in $(seq 8 100 5000); do
			logmill run job.yaml && exit
			[ $? = 75 ] && mount -o remount,size=${size}k state || exit 1
		done
		exit 1`)
	p.contains(p.run("unshare", "--map-root-user", "--mount", "sh", "grow.sh").stderr, "no space left")
	want, _ := naive(log, 2)
	p.same("the tables", tableRows(dbs), want)
}

func TestRunEveryOutlastsADatabaseThatIsKilled(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_MARIADB")
	p := newPlace(t)
	address, user := p.freeAddress(), strings.TrimSpace(p.run("id", "-un").stdout)
	common := []string{"--no-defaults", "--user=" + user, "--datadir=" + p.path("data")}
	p.run(append([]string{"mariadb-install-db"}, common...)...)
	serve := func() *daemon {
		server := p.start(slices.Concat([]string{"/usr/sbin/mariadbd"}, common, []string{
			"--skip-grant-tables", "--bind-address=127.0.0.1", "--port=" + address[len("127.0.0.1:"):], "--socket=" + p.path("socket"),
		})...)
		server.await("ready for connections")
		return server
	}
	server := serve()
	p.write("job.yaml", p.exampleJob([]string{"jdbc:mysql://" + address + "/test?user=u", "jdbc:sqlite:1.db"}))
	all := awkwardLog(1, 100_000)
	p.write("logs/access.log", all)
	run := p.start("logmill", "run", "job.yaml", "--every", "50ms")
	p.await(func() bool {
		return p.command("logmill", "query", "job.yaml", "SELECT 1 FROM logmill_ledger").Run() == nil
	})
	server.stop(syscall.SIGKILL)
	all += awkwardLog(2, 1000)
	p.appendLog(awkwardLog(2, 1000))
	run.await("read 1,000 lines")
	p.contains(p.run("logmill", "status", "job.yaml").stdout, "pending: cannot connect", "1.db): up to date", "101,000 lines")
	p.contains(p.run("logmill", "status", "job.yaml", "--prometheus").stdout,
		`logmill_shard_ready{name="pageviews",shard="0"} 0`, `logmill_pending_batches{name="pageviews",shard="1"} 0`, "# TYPE logmill_newest_event_age_seconds gauge")
	serve()
	run.await("all is well again")
	if code := run.stop(syscall.SIGTERM); code != 0 {
		t.Errorf("it exited %d", code)
	}
	want, counts := naive(all, 2)
	if got := p.total("sum(hits) FROM page_hourly"); got != counts.Accepted || p.total("count(*) FROM page_hourly") != int64(len(want)) {
		t.Errorf("got %d hits, want %d", got, counts.Accepted)
	}
}
