package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"logmill/internal/storage"
)

// benchFormat exports the files that Sqoop itself imports with an option.
func benchFormat(name, option string) func(*target) error {
	return func(t *target) error {
		rows, half, local := filepath.Join(t.dir, "rows"), filepath.Join(t.dir, "half"), filepath.Join(t.dir, name)
		onHDFS := storage.Join(os.Getenv("LOGMILL_TEST_HDFS"), "bench", name)
		importing := t.yarnSqoop(onHDFS, option, "-m", "2", "--split-by", "hits")
		importing[slices.Index(importing, "export")], importing[slices.Index(importing, "--export-dir")] = "import", "--target-dir"
		if err := cmp.Or(writeRows(half, exportRows/4, exportRows*3/4, 2), t.reset(rows), (&contender{command: importing}).runOnce()); err != nil {
			return err
		}
		if _, err := shell(`hadoop fs -get "$1" "$2"`, onHDFS, local); err != nil {
			return err
		}
		for _, mode := range []struct {
			title, before string
			ours, theirs  []string
		}{{title: "Insert"}, {"Upsert", half, upsert, upsertAlone}} {
			ours, fromHDFS := &contender{name: "exporter", command: t.exporter(local, mode.ours...)}, t.fromHDFS(onHDFS, mode.ours...)
			// Its Parquet reader would take a class with the table's name for the records' own.
			theirs := append([]string{"--class-name", "Exported"}, mode.theirs...)
			here := &contender{name: "Sqoop in local mode", command: t.localSqoop(local, theirs...)}
			yarn := &contender{name: "Sqoop on YARN", command: t.yarnSqoop(onHDFS, theirs...)}
			if err := t.race(fmt.Sprintf("%s 2,000,000 rows from %s", mode.title, name), mode.before, 1, ours, fromHDFS, here, yarn); err != nil {
				return err
			}
			t.compare(fromHDFS, yarn, 4)
			t.compare(ours, here, 2)
		}
		_, err := shell(`hadoop fs -rm -r -skipTrash "$1" && rm -r "$2"`, onHDFS, local)
		return err
	}
}
