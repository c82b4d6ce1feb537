package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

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

func upload(file string) (onHDFS string, err error) {
	onHDFS = storage.Join(os.Getenv("LOGMILL_TEST_HDFS"), "bench-rows")
	_, err = shell(`hadoop fs -put -f "$1" "$2"`, file, onHDFS)
	return onHDFS, err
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
	onHDFS, err := upload(rows)
	if err != nil {
		return err
	}
	fromHDFS := t.fromHDFS(onHDFS)
	yarn := &contender{name: "Sqoop on YARN, --direct", once: true, command: t.yarnSqoop(onHDFS, "--direct")}
	local := &contender{name: "Sqoop in local mode", once: true, command: t.localSqoop(rows)}
	direct := &contender{name: "Sqoop in local mode, --direct", once: true, command: t.localSqoop(rows, "--direct")}
	if err := t.race("Insert 2,000,000 rows", "", 3, ours, fromHDFS, bulk, local, direct, yarn); err != nil {
		return err
	}
	t.compare(fromHDFS, yarn, 4)
	t.compare(ours, local, 2)
	t.compare(ours, direct, 2)
	t.compare(ours, bulk, 2.2)
	return nil
}

var (
	upsert = []string{"--update-key", "bucket,site,path,status", "--update-mode", "allowinsert"}
	// With more mappers, Sqoop deadlocks.
	upsertAlone = append([]string{"-m", "1"}, upsert...)
)

func benchUpsert(t *target) error {
	rows, half := filepath.Join(t.dir, "rows"), filepath.Join(t.dir, "half")
	onHDFS, err := upload(rows)
	if err := cmp.Or(err, writeRows(half, exportRows/4, exportRows*3/4, 2)); err != nil {
		return err
	}
	ours, fromHDFS := &contender{name: "exporter", command: t.exporter(rows, upsert...)}, t.fromHDFS(onHDFS, upsert...)
	yarn := &contender{name: "Sqoop on YARN, -m 1", once: true, command: t.yarnSqoop(onHDFS, upsertAlone...)}
	local := &contender{name: "Sqoop in local mode, -m 1", once: true, command: t.localSqoop(rows, upsertAlone...)}
	if err := t.race("Upsert 2,000,000 rows, half of them there", half, 3, ours, local, fromHDFS, yarn); err != nil {
		return err
	}
	t.compare(ours, local, 3)
	t.compare(fromHDFS, yarn, 4)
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
