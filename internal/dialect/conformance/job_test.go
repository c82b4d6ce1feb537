package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/testenv"
)

const pages = `
    keys: {day: day(time), path: path}
    measures: {hits: count(), bytes: sum(bytes), spent: sum(duration), least: min(bytes), last: max(time)}`

func TestMeasuresMergeOnce(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, pages, db.URL)
		first := line("/a", 10) + "2025-03-03T10:00:05Z \"/b\" - -\n" + line("/c", 3)
		second := "2025-03-03T09:00:00Z \"/a\" 4 0.2\n" + line("/b", 7) + "2025-03-03T11:00:00Z \"/c\" - -\n" + "2025-03-03T11:00:00Z \"/d\" - -\n"
		r.mustLoad(first, 3)
		r.mustLoad(second, 4)
		r.mustLoad(first, 0)
		db.Expect("SELECT path, hits, bytes, CASE WHEN spent IN (0, 0.1, 0.3) THEN 'exact' END, "+db.Quote(db.Fold("least"))+", last FROM t "+
			"WHERE day = "+march(db)+" ORDER BY path",
			"/a|2|14|exact|4|2025-03-03 10:00:00", "/b|2|7|exact|7|2025-03-03 10:00:05",
			"/c|2|3|exact|3|2025-03-03 11:00:00", "/d|1|0|exact|NULL|2025-03-03 11:00:00")

		newRig(t, pages+"\n    merge: replace", db.URL).mustLoad(line("/a", 99), 1)
		db.Expect("SELECT path, hits, bytes FROM t WHERE path < '/c' ORDER BY path", "/a|1|99", "/b|2|7")
	})
}

var awkwardPaths = map[string]string{
	`/Menu`: "/Menu", `/menu`: "/menu", `/menu `: `/menu\x20`, `/m\xC3\xA9nu`: "/ménu", `/me\xCC\x81nu`: "/me\u0301nu", `/\xF0\x9F\x9A\xB2`: "/🚲", `/\xF0\x9F\x9A\xB3`: "/🚳",
	`/caf\xE9`: `/caf\xE9`, `/caf\xE8`: `/caf\xE8`, `/\x00`: `/\x00`, `\\N`: `\N`, `null`: "null", `-`: "-", `007`: "007", `7`: "7", `/x\ty\nz\r\\`: "/x\ty\nz\r\\",
	`/\x1A\x01`: "/\x1a\x01", `/'); DROP TABLE t; --`: "/'); DROP TABLE t; --", `/\\'?$1`: `/\'?$1`, `\\.`: `\.`, strings.Repeat(`\xF0\x9F\x9A\xB2`, 255): strings.Repeat("🚲", 255),
}

func checkAwkwardKeys(t *testing.T, db *testenv.DB) {
	r, lines := newRig(t, pages, db.URL), manyLines(1000) // enough for the bulk path
	for logged := range awkwardPaths {
		lines += line(logged, 5)
	}
	r.mustLoad(lines, int64(1000+len(awkwardPaths)))
	r.mustLoad(lines+"\n", int64(1000+len(awkwardPaths))) // and now as an upsert
	got := map[string]bool{}
	for _, path := range db.Rows("SELECT path FROM t WHERE hits = 2 AND bytes = 10") {
		got[path] = true
	}
	for _, want := range awkwardPaths {
		if !got[want] {
			t.Errorf("%q was not stored as it is, with its two hits", want)
		}
	}
}

func TestAwkwardKeysSurvive(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) { checkAwkwardKeys(t, testenv.NewDB(t, kind)) })
}

func TestKeysTooWideForAnIndex(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, "\n    keys: {day: day(time), a: path, b: path, c: path, path: {value: path, width: 4000}}\n    measures: {hits: count()}", db.URL)
		var long strings.Builder
		for n := range 900 { // it must not compress well
			fmt.Fprintf(&long, "%x", n*7919%65521)
		}
		lines := manyLines(600) + line(long.String()+"1", 1) + line(long.String()+"2", 1)
		r.mustLoad(lines, 602)
		r.mustLoad(lines+"\n", 602)
		db.Expect("SELECT count(*), min(hits), max(hits), max("+by{"": "length", "sqlserver": "len"}.of(db)+"(path)) FROM t", fmt.Sprint("602|2|2|", long.Len()+1))
	})
}

func TestChunksDoNotDependOnReducersOrRaces(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, pages, db.URL)
		r.mustLoad(manyLines(10), 10)
		lines := manyLines(110_000)
		var group sync.WaitGroup
		for _, o := range []*output.Dir{r.aggregate(lines, 1), r.aggregate(lines, 5), r.aggregate(lines+"\n", 3)} {
			group.Go(func() {
				if _, err := r.load(o); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		db.Expect("SELECT hits, count(*) FROM t GROUP BY hits ORDER BY hits", "2|109990", "3|10")
	})
}

func TestAFailedChunkLeavesNothing(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, pages, db.URL)
		r.mustLoad(line("/z", 1<<63-1), 1)
		o := r.aggregate(manyLines(1000)+line("/z", 1<<62), 2)
		if _, err := r.load(o); err == nil {
			t.Fatal("a sum overflowed unnoticed")
		}
		db.Expect("SELECT path, bytes FROM t", "/z|9223372036854775807")
		db.Exec("DELETE FROM t")
		if rows, err := r.load(o); rows != 1001 || err != nil {
			t.Errorf("once mended, it loads %d rows (%v)", rows, err)
		}
	})
}

func TestALostConnectionCountsOnce(t *testing.T) {
	for _, kind := range servers {
		for name, fate := range map[string]testenv.Fate{"before": testenv.CutBefore, "after": testenv.CutAfter} {
			t.Run(kind+"/"+name+" commit", func(t *testing.T) {
				db, cuts := testenv.NewDB(t, kind), 0
				newRig(t, pages, db.URL).mustLoad(strings.Repeat(line("/a", 1), 10), 1)
				r := newRig(t, pages, db.Proxied(func(sent []byte) testenv.Fate {
					if cuts > 0 || !bytes.Contains(bytes.ToUpper(sent), []byte("COMMIT")) {
						return testenv.Pass
					}
					cuts++
					return fate
				}))
				if _, err := r.load(r.aggregate(strings.Repeat(line("/a", 1), 3), 1)); err != nil || cuts != 1 {
					t.Fatal(cuts, err)
				}
				db.Expect("SELECT hits FROM t", "13")
			})
		}
	}
}

func TestUnfitTablesAreRefusedWithTheirMend(t *testing.T) {
	const exact = "VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	table := func(path, rest string) string {
		return "CREATE TABLE t (day DATE NOT NULL, path " + path + " NOT NULL, hits BIGINT NOT NULL" + rest
	}
	const key = ", PRIMARY KEY (day, path))"
	mysql := map[string]string{
		"takes some different texts": table("VARCHAR(255) CHARACTER SET utf8mb4", key),
		"utf8mb3_bin":                table("VARCHAR(255) CHARACTER SET utf8mb3 COLLATE utf8mb3_bin", key),
		"`width: 32`":                table("VARCHAR(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", key),
		"only the start of path":     table(exact, ", PRIMARY KEY (day, path(10)))"),
		"is on (path)":               table(exact, ", UNIQUE (path)"+key),
		"no unique index":            table(exact, ")"),
		"no transactions":            table(exact, ") ENGINE=MyISAM"),
		"owner needs a value":        table(exact, ", owner INT NOT NULL"+key),
		"too small":                  strings.Replace(table(exact, key), "BIGINT", "SMALLINT", 1),
		"cannot hold every integer":  strings.Replace(table(exact, key), "BIGINT", "FLOAT", 1),
	}
	cases := map[string]map[string]string{"mysql": mysql, "sqlserver": {
		"takes some different texts": table("nvarchar(510)", key),
		"its code page, 1252":        table("varchar(1020) COLLATE Latin1_General_100_BIN2", key),
		"`width: 127`":               table("nvarchar(255) COLLATE Latin1_General_100_BIN2", key),
		"is on (path)":               table("nvarchar(510) COLLATE Latin1_General_100_BIN2", ", UNIQUE (path)"+key),
		"owner needs a value":        table("nvarchar(510) COLLATE Latin1_General_100_BIN2", ", owner int NOT NULL"+key),
		"too small":                  strings.Replace(table("nvarchar(510) COLLATE Latin1_General_100_BIN2", key), "BIGINT", "smallint", 1),
	}, "oracle": {
		"`width: 63`":               table("VARCHAR2(255 BYTE)", key),
		"is on (PATH)":              table("VARCHAR2(255 CHAR)", ", UNIQUE (path)"+key),
		"no unique index":           table("VARCHAR2(255 CHAR)", ")"),
		"OWNER needs a value":       table("VARCHAR2(255 CHAR)", ", owner INT NOT NULL"+key),
		"cannot hold every integer": strings.Replace(table("VARCHAR2(255 CHAR)", key), "BIGINT", "FLOAT", 1),
	}, "postgresql": {
		"ignores case":              "CREATE EXTENSION citext;\n" + table("citext", key),
		"`width: 32`":               table("varchar(32)", key),
		"is on (path)":              table("text UNIQUE", key),
		"is deferrable":             table("text", ", PRIMARY KEY (day, path) DEFERRABLE)"),
		"owner needs a value":       table("text", ", owner int NOT NULL"+key),
		"cannot hold every integer": strings.Replace(table("text", key), "BIGINT", "real", 1),
	}, "sqlite": {
		"collation NOCASE":       table("TEXT COLLATE NOCASE", key),
		"cannot hold every text": table("STRING", key),
		"no unique index":        table("TEXT", ")"),
		"is on (path)":           table("TEXT UNIQUE", key),
	}}
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		for reason, ddl := range cases[testenv.NewDB(t, kind).Family] {
			db := testenv.NewDB(t, kind)
			columns, values := "day, path, hits", march(db)+", '/menu', 5"
			if strings.Contains(ddl, "owner") {
				columns, values = columns+", owner", values+", 1"
			}
			db.Exec(strings.Replace(ddl, "BIGINT", by{"": "BIGINT", "oracle": "NUMBER(19)"}.of(db), 1) + ";\nINSERT INTO t (" + columns + ") VALUES (" + values + ")")
			r := newRig(t, "\n    keys: {day: day(time), path: path}\n    measures: {hits: count(), bytes: sum(bytes)}", db.URL)
			o := r.aggregate(line("/Menu", 1)+line("/menu", 2), 1)
			_, err := r.load(o)
			refusal, ok := errors.AsType[*load.RefusalError](err)
			if !ok || !strings.Contains(refusal.Reason, reason) {
				t.Fatalf("%s\ngives %v, want %s", ddl, err, reason)
			}
			db.Expect("SELECT path FROM t WHERE hits = 5", "/menu")
			_, mend, _ := strings.Cut(refusal.Reason, "Mend it with:\n")
			db.Exec(strings.TrimSuffix(mend, ";"))
			if _, err := r.load(o); err != nil {
				t.Fatalf("after\n%s\n%v", mend, err)
			}
			db.Expect("SELECT path, hits, bytes FROM t ORDER BY hits", "/Menu|1|1", "/menu|6|2")
		}
	})
}

func TestAFitTableOfTheUsersOwnIsLoaded(t *testing.T) {
	ddl := by{
		"mysql":      "CREATE TABLE t (id SERIAL, HITS INT UNSIGNED, note TEXT, path VARBINARY(1020), day DATETIME, PRIMARY KEY (id), UNIQUE (path, day))",
		"sqlserver":  "CREATE TABLE t (id int IDENTITY PRIMARY KEY, HITS money, note varchar(9), path nvarchar(510) COLLATE Latin1_General_BIN2, day datetime, UNIQUE (path, day))",
		"oracle":     "CREATE TABLE t (id INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, hits NUMBER, note VARCHAR2(9), path NVARCHAR2(510), day TIMESTAMP, UNIQUE (path, day))",
		"sqlite":     "CREATE TABLE t (id INTEGER PRIMARY KEY, HITS, note, path VARCHAR(10), day DATE, UNIQUE (path, day))",
		"postgresql": "CREATE TABLE t (id serial PRIMARY KEY, hits numeric, note text, path text, day timestamptz, UNIQUE (path, day))",
	}
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		db.Exec(ddl.of(db) + ";\nINSERT INTO t (path, day, note) VALUES ('/1', " + march(db) + ", 'kept')")
		newRig(t, "\n    keys: {day: day(time), path: path}\n    measures: {hits: count()}", db.URL).mustLoad(manyLines(1000), 1000)
		db.Expect("SELECT count(*), max(note) FROM t WHERE hits = 1", "1000|kept")
	})
}

func TestAnotherDefinitionOrShardOrderIsRefused(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		a, b := testenv.NewDB(t, kind), testenv.NewDB(t, kind)
		newRig(t, pages, a.URL, b.URL).mustLoad(manyLines(10), 10)
		for want, r := range map[string]rig{
			"another definition":   newRig(t, pages+"\n    where: bytes > 0", a.URL, b.URL),
			"back in their order":  newRig(t, pages, b.URL, a.URL),
			"shards have changed.": newRig(t, pages, a.URL),
		} {
			if rows, err := r.load(r.aggregate(manyLines(20), 1)); rows != 0 || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("loaded %d rows (%v), want %s", rows, err, want)
			}
		}
	})
}

func TestStatesMergeUnderAnyRace(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, "\n    keys: {day: day(time), path: path}\n    measures: {sizes: distinct(bytes), mean: avg(bytes), p50: 'percentile(bytes, 50)'}", db.URL)
		r.mustLoad(line("/a", 0), 1)
		var outputs []*output.Dir
		for part := range 4 {
			lines := line("/a", 0) + line("/a", part+1) + line(`/it's\t\\`, part)
			for n := range 1000 { // too many for either sketch to be exact
				lines += line("/b", part*1000+n)
			}
			outputs = append(outputs, r.aggregate(lines, 1))
		}
		var group sync.WaitGroup
		for _, o := range append(outputs, outputs...) {
			group.Go(func() {
				if _, err := r.load(o); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		db.Expect("SELECT sizes FROM t WHERE path = '/a' AND p50 = 0", "5")
		db.Expect("SELECT sizes FROM t WHERE path NOT IN ('/a', '/b') AND p50 = 1", "4")
		db.Expect("SELECT mean FROM t WHERE sizes BETWEEN 3900 AND 4100 AND p50 BETWEEN 1989 AND 2009", "1999.5")
		db.Exec("UPDATE t SET sizes__state = NULL")
		if _, err := r.load(r.aggregate(line("/a", 9), 1)); err == nil || !strings.Contains(err.Error(), "a value and no state") {
			t.Errorf("a row without its state gives %v", err)
		}
	})
}

func TestARawTableGetsEachLineOnce(t *testing.T) {
	testenv.EachKind(t, everyKind, func(t *testing.T, kind string) {
		db := testenv.NewDB(t, kind)
		r := newRig(t, "\n    columns: {seen: time, path: path, bytes: bytes, rate: bytes / 8, big: bytes > 1}", db.URL)
		lines := manyLines(60_000) + line(`/a\t\\`, 2) + line(`/a\t\\`, 2) + "2025-03-03T10:00:05Z \"-\" - -\n"
		r.mustLoad(lines, 60_003)
		r.mustLoad(lines, 0)
		db.Expect("SELECT count(*) FROM t", "60003")
		db.Expect("SELECT * FROM t WHERE bytes = 2", slices.Repeat([]string{"2025-03-03 10:00:00|/a\t\\|2|0.25|1"}, 2)...)
		db.Expect("SELECT * FROM t WHERE path IS NULL", "2025-03-03 10:00:05|NULL|NULL|NULL|0")
	})
}

func TestSQLiteRoundsNoDecimal(t *testing.T) {
	r := newRig(t, pages, testenv.NewDB(t, "sqlite").URL)
	spend := func(seconds string) error {
		_, err := r.load(r.aggregate("2025-03-03T10:00:00Z \"/a\" 1 "+seconds+"\n", 1))
		return err
	}
	if spend("1000000000.000001") == nil || spend("999999999.000001") != nil || spend("1") == nil {
		t.Error("a decimal must load if, and only if, it has at most 15 digits")
	}
}
