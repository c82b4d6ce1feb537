package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/storage"
)

const (
	exportRows = 2_000_000
	createRows = `CREATE TABLE facts (bucket %s NOT NULL, site VARCHAR(64) NOT NULL, path VARCHAR(255) NOT NULL, status INT NOT NULL,
		hits BIGINT NOT NULL, bytes BIGINT NOT NULL, PRIMARY KEY (bucket, site, path, status))`
	// sumRowsSQL notices a row that is lost, repeated, or left as it was.
	sumRowsSQL = "SELECT COUNT(*), SUM(hits * status), SUM(bytes * LENGTH(path)), COUNT(DISTINCT bucket) FROM facts"
)

// writeRows writes the rows numbered from up to to, in random order. A number decides a key, and the seed its measures.
func writeRows(name string, from, to int, seed uint64) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(seed, 0))
	start := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	// A multiplication shuffles them.
	for i, count := 0, to-from; i < count; i++ {
		n := from + i*1_234_567_891%count
		_, _ = fmt.Fprintf(w, "%s,www.site%d.example,/products/item-%d,%d,%d,%d\n", start.Add(time.Duration(n%48)*time.Hour).Format(time.DateTime),
			n/48%25, n/2400*7919%1_000_003, []int{200, 404}[n/1200%2], random.IntN(1000), random.IntN(1<<24))
	}
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}

// A target is a database to export into.
type target struct {
	*bench
	*database.DB
	kind, url string
	address   *dialect.URL
	// result is what the table must hold after each run of a race.
	result string
}

func (b *bench) onTarget(kind string, work func(*target) error) (err error) {
	server := os.Getenv("LOGMILL_TEST_" + strings.ToUpper(kind))
	if server == "" {
		return errors.New("no databases are running: use `make bench`")
	}
	open := func(name string) (*target, error) {
		t := &target{bench: b, kind: kind, url: strings.Replace(server, "/?", "/"+name+"?", 1)}
		t.address, _ = dialect.ParseURL(dialect.Address{URL: t.url}, "")
		t.DB, err = database.Open(dialect.Address{URL: t.url})
		return t, err
	}
	admin, err := open(cmp.Or(map[string]string{"postgresql": "postgres"}[kind], "mysql"))
	if err != nil {
		return err
	}
	create := []string{"DROP DATABASE IF EXISTS bench", "CREATE DATABASE bench"}
	if kind != "postgresql" { // the peers need local_infile
		create = []string{create[0], create[1] + " CHARACTER SET utf8mb4", "SET GLOBAL local_infile = 1"}
	}
	t, err := open("bench")
	if err = cmp.Or(err, admin.run(create...)); err != nil {
		return err
	}
	err = work(t)
	t.Release()
	return cmp.Or(err, admin.run(create[0]))
}

func (t *target) run(statements ...string) error {
	return t.With(context.Background(), func(s *dialect.Session) error { return s.Run(context.Background(), statements...) })
}

// reset makes the table afresh, with the rows of a file if one is named.
func (t *target) reset(file string) error {
	settle, bucket := "FLUSH TABLES facts FOR EXPORT; UNLOCK TABLES", "DATETIME"
	if t.kind == "postgresql" {
		settle, bucket = "CHECKPOINT", "timestamp"
	}
	err := t.run("DROP TABLE IF EXISTS facts", fmt.Sprintf(createRows, bucket))
	if err == nil && file != "" {
		err = (&contender{command: t.exporter(file)}).runOnce()
	}
	return cmp.Or(err, t.run(settle))
}

func (t *target) check() error {
	answer, err := t.Query(context.Background(), sumRowsSQL)
	got := fmt.Sprint(answer.Rows)
	if t.result = cmp.Or(t.result, got); err == nil && got != t.result {
		err = fmt.Errorf("the table holds %s, but after the first contender it held %s", got, t.result)
	}
	return err
}

func (t *target) options(file string, more ...string) []string {
	url, _, _ := strings.Cut(t.url, "?")
	// Everybody talks in plain text, and Sqoop's driver batches its statements.
	url += "?sslmode=disable"
	if t.kind != "postgresql" {
		url = strings.Replace(url, "sslmode=disable", "sslMode=DISABLED&allowPublicKeyRetrieval=true&rewriteBatchedStatements=true", 1)
	}
	return slices.Concat([]string{"--connect", url, "--username", t.address.Username, "--password-file", "file://" + filepath.Join(t.dir, "password"),
		"--table", "facts", "--columns", "bucket,site,path,status,hits,bytes", "--export-dir", file}, more)
}

func (t *target) exporter(file string, more ...string) []string {
	return append([]string{"bin/exporter", "export"}, t.options("file://"+file, more...)...)
}

func (t *target) localSqoop(file string, more ...string) []string {
	classes := filepath.Join(t.dir, "classes")
	return append([]string{"env", "HADOOP_CLASSPATH=" + classes, "sqoop", "export", "-jt", "local", "-fs", "file:///", "-D", "mapreduce.local.map.tasks.maximum=4",
		"--bindir", classes, "--outdir", classes}, t.options(file, more...)...)
}

func (t *target) bulkLoad(file string) *contender {
	host, port, _ := strings.Cut(t.address.Hosts[0], ":")
	if t.kind == "postgresql" {
		return &contender{name: `psql \copy`, command: []string{"env", "PGSSLMODE=disable", "psql", "-h", host, "-p", port, "-U", t.address.Username, "bench",
			"-c", fmt.Sprintf(`\copy facts FROM '%s' (DELIMITER ',')`, file)}}
	}
	return &contender{name: "one LOAD DATA", once: true, command: []string{"mysql", "--no-defaults", "--local-infile", "--ssl-mode=DISABLED", "--get-server-public-key",
		"-h", host, "-P", port, "-u", t.address.Username, "bench", "-e", fmt.Sprintf("LOAD DATA LOCAL INFILE '%s' INTO TABLE facts FIELDS TERMINATED BY ','", file)}}
}

// race starts each run from a table that holds the rows of a file, or none.
func (t *target) race(title, before string, rounds int, contenders ...*contender) error {
	t.result = ""
	for _, c := range contenders {
		c.before, c.after = func() error { return t.reset(before) }, t.check
	}
	return race(title+", "+t.kind, rounds, contenders...)
}

// onTargets prepares the files, and runs a benchmark on each kind of database.
func onTargets(work func(*target) error, kinds ...string) func(*bench) error {
	return func(b *bench) error {
		if err := cmp.Or(
			writeRows(filepath.Join(b.dir, "rows"), 0, exportRows, 1),
			os.MkdirAll(filepath.Join(b.dir, "classes"), 0o777),
		); err != nil {
			return err
		}
		for _, kind := range kinds {
			if err := b.onTarget(kind, func(t *target) error {
				return cmp.Or(os.WriteFile(filepath.Join(b.dir, "password"), []byte(t.address.Password), 0o600),
					os.Setenv("MYSQL_PWD", t.address.Password), os.Setenv("PGPASSWORD", t.address.Password), work(t))
			}); err != nil {
				return fmt.Errorf("%s: %w", kind, err)
			}
		}
		return nil
	}
}

func benchInsert(t *target) error {
	rows := filepath.Join(t.dir, "rows")
	ours, bulk := &contender{name: "exporter", command: t.exporter(rows)}, t.bulkLoad(rows)
	if t.kind == "postgresql" {
		if err := t.race("Insert 2,000,000 rows", "", 3, ours, bulk); err != nil {
			return err
		}
		t.compare(ours, bulk, 1.5)
		return nil
	}
	onHDFS := storage.Join(os.Getenv("LOGMILL_TEST_HDFS"), "bench-rows")
	if said, err := exec.Command("hadoop", "fs", "-put", "-f", rows, onHDFS).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	classes := filepath.Join(t.dir, "classes")
	fromHDFS := &contender{name: "exporter, from HDFS", command: append([]string{"bin/exporter"}, t.options(onHDFS)...)}
	yarn := &contender{name: "Sqoop on YARN, --direct", once: true,
		command: append([]string{"sqoop", "export"}, t.options(onHDFS, "--direct", "--bindir", classes, "--outdir", classes)...)}
	local := &contender{name: "Sqoop in local mode", once: true, command: t.localSqoop(rows)}
	direct := &contender{name: "Sqoop in local mode, --direct", once: true, command: t.localSqoop(rows, "--direct")}
	if err := t.race("Insert 2,000,000 rows", "", 3, ours, fromHDFS, bulk, local, direct, yarn); err != nil {
		return err
	}
	t.compare(fromHDFS, yarn, 4)
	for _, peer := range []*contender{local, direct, bulk} {
		t.compare(ours, peer, 2)
	}
	return nil
}

func benchUpsert(t *target) error {
	rows, half := filepath.Join(t.dir, "rows"), filepath.Join(t.dir, "half")
	if err := writeRows(half, exportRows/4, exportRows*3/4, 2); err != nil {
		return err
	}
	upsert := []string{"--update-key", "bucket,site,path,status", "--update-mode", "allowinsert"}
	ours := &contender{name: "exporter", command: t.exporter(rows, upsert...)}
	// With more mappers, Sqoop deadlocks.
	local := &contender{name: "Sqoop in local mode, -m 1", once: true, command: t.localSqoop(rows, append(upsert, "-m", "1")...)}
	if err := t.race("Upsert 2,000,000 rows, half of them there", half, 3, ours, local); err != nil {
		return err
	}
	t.compare(ours, local, 3)
	return nil
}

func benchSmall(t *target) error {
	rows := filepath.Join(t.dir, "few")
	if err := writeRows(rows, 0, 100, 1); err != nil {
		return err
	}
	ours, local := &contender{name: "exporter", command: t.exporter(rows)}, &contender{name: "Sqoop in local mode", command: t.localSqoop(rows)}
	if err := t.race("Insert 100 rows", "", 3, ours, local); err != nil {
		return err
	}
	t.compare(ours, local, 20)
	return nil
}

func benchMemory(t *target) error {
	rows := filepath.Join(t.dir, "many")
	if err := writeRows(rows, 0, 10*exportRows, 1); err != nil {
		return err
	}
	ours := &contender{name: "exporter", command: t.exporter(rows)}
	if err := t.race("Insert 20,000,000 rows", "", 1, ours); err != nil {
		return err
	}
	if !strings.HasPrefix(t.result, fmt.Sprint("[[{", 10*exportRows, " ")) {
		return fmt.Errorf("the table holds %s", t.result)
	}
	t.judge(ours.memory <= 512<<20, fmt.Sprintf("its peak was %d MiB (target 512)", ours.memory>>20))
	return os.Remove(rows)
}
