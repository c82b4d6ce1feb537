package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"logmill/internal/database"
	"logmill/internal/dialect"
)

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
	return cmp.Or(err, agree(&t.result, fmt.Sprint(answer.Rows)))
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

func (t *target) yarnSqoop(path string, more ...string) []string {
	classes := filepath.Join(t.dir, "classes")
	// Its Parquet needs its own Avro, and --direct needs mysqlimport.
	return append([]string{"env", "HADOOP_CLASSPATH=" + classes, "sqoop", "export", "-D", "mapreduce.job.user.classpath.first=true",
		"-D", "mapreduce.map.env=PATH=" + os.Getenv("PATH"), "--bindir", classes, "--outdir", classes}, t.options(path, more...)...)
}

func (t *target) fromHDFS(path string, more ...string) *contender {
	return &contender{name: "exporter, from HDFS", command: append([]string{"bin/exporter"}, t.options(path, more...)...)}
}

// client is MySQL's own.
func (t *target) client() []string {
	host, port, _ := strings.Cut(t.address.Hosts[0], ":")
	return []string{"mysql", "--no-defaults", "--local-infile", "--ssl-mode=DISABLED", "--get-server-public-key", "-h", host, "-P", port, "-u", t.address.Username}
}

func (t *target) bulkLoad(file string) *contender {
	host, port, _ := strings.Cut(t.address.Hosts[0], ":")
	if t.kind == "postgresql" {
		return &contender{name: `psql \copy`, command: []string{"env", "PGSSLMODE=disable", "psql", "-h", host, "-p", port, "-U", t.address.Username, "bench",
			"-c", fmt.Sprintf(`\copy facts FROM '%s' (DELIMITER ',')`, file)}}
	}
	return &contender{name: "one LOAD DATA", once: true,
		command: append(t.client(), "bench", "-e", fmt.Sprintf("LOAD DATA LOCAL INFILE '%s' INTO TABLE facts FIELDS TERMINATED BY ','", file))}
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
