package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logmill/internal/load"
	"logmill/internal/sqoop"
	"logmill/internal/testenv"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// A bench exports text into a table called t.
type bench struct {
	*testing.T
	*testenv.DB
	kind, dir string
}

func eachBench(t *testing.T, kinds []string, test func(b *bench)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(&bench{t, testenv.NewDB(t, kind), kind, t.TempDir()}) })
	}
}

// servers are the Kinds that take more than one writer.
var servers = testenv.Kinds[1:]

// pick returns the text for this kind of database. MariaDB takes MySQL's.
func (b *bench) pick(sqlite, mysql, postgresql string) string {
	return map[string]string{"sqlite": sqlite, "mysql": mysql, "mariadb": mysql, "postgresql": postgresql}[b.kind]
}

// caseless defines a column of text that ignores case.
func (b *bench) caseless() string {
	if b.kind == "postgresql" {
		b.Exec("CREATE EXTENSION IF NOT EXISTS citext")
	}
	return b.pick("TEXT COLLATE NOCASE", "VARCHAR(40) CHARACTER SET utf8mb4", "citext")
}

func (b *bench) exportWith(ctx context.Context, url, text string, options ...string) (summary load.Summary, err error) {
	file := filepath.Join(b.dir, "part-0")
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		return summary, err
	}
	args := []string{"-fs", "local"}
	for len(options) > 0 && strings.HasPrefix(options[0], "-D") {
		args, options = append(args, options[0]), options[1:]
	}
	if args = append(args, "--json", "--connect", url, "--export-dir", file); len(options) == 0 || options[0] != "--call" {
		args = append(args, "--table", "t")
	}
	var out strings.Builder
	err = sqoop.Run(ctx, append(args, options...), &out)
	_ = json.Unmarshal([]byte(out.String()), &summary) // there is none after a bad option
	return summary, err
}

func (b *bench) export(text string, options ...string) load.Summary {
	b.Helper()
	summary, err := b.exportWith(b.Context(), b.URL, text, options...)
	if err != nil {
		b.Fatal(err)
	}
	return summary
}

// refuse requires an export to fail, saying all that is wanted, and to leave the table as it was.
func (b *bench) refuse(text string, options []string, wants ...string) {
	b.Helper()
	before := b.Rows("SELECT * FROM t ORDER BY 1")
	_, err := b.exportWith(b.Context(), b.URL, text, options...)
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			b.Errorf("%.60q gives %v\nwant %s", text, err, want)
		}
	}
	b.Expect("SELECT * FROM t ORDER BY 1", before...)
}

// records returns a line for each number from 1 to n, out of order, with the number in place of each verb.
func records(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprint(i*7919%n+1)) + "\n")
	}
	return text.String()
}

// many is enough rows for two writers.
const many = 100_000

var (
	updateOnly = []string{"--update-key", "k"}
	upsert     = []string{"--update-key", "k", "--update-mode", "allowinsert"}
)

func TestUpdatesAndUpserts(t *testing.T) {
	for name, definition := range map[string]string{
		"primary key": "k INT PRIMARY KEY, v VARCHAR(9), w INT", "no index": "k INT, v VARCHAR(9), w INT",
		"another unique index": "k INT PRIMARY KEY, v VARCHAR(9), w INT UNIQUE", "only another": "k INT, v VARCHAR(9), w INT UNIQUE",
	} {
		t.Run(name, func(t *testing.T) {
			eachBench(t, testenv.Kinds, func(b *bench) {
				b.Exec("CREATE TABLE t (" + definition + ")")
				b.export(records(1000, "%d,old,%d"))
				if s := b.export(records(1500, "%d,first,%d")+records(1200, "%d,last,%d"), updateOnly...); s.Unmatched != 700 || s.Written != 2700 {
					b.Errorf("got %+v", s)
				}
				b.Expect("SELECT v, count(*) FROM t GROUP BY v", "last|1000")
				b.export(records(3000, "%d,first,%d")+records(2000, "%d,newest,%d"), upsert...)
				b.Expect("SELECT v, count(*), sum(k - w) FROM t GROUP BY v ORDER BY v", "first|1000|0", "newest|2000|0")
				b.export("part,7\nnew,-1\n", append(upsert, "--columns", "V, k")...)
				b.export("7\n", append(upsert, "--columns", "k")...)
				b.Expect("SELECT * FROM t WHERE k IN (-1, 7) ORDER BY k", "-1|new|NULL", "7|part|7")
			})
		})
	}
}

func TestUpsertMatchesOnlyOnItsKey(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT UNIQUE, mail VARCHAR(9) UNIQUE);\nINSERT INTO t VALUES (1, 'a'), (2, 'b')")
		b.refuse("3,c\n4,a\n", upsert, "line 2", `mail = "a"`)
		b.export("2,c\n1,b\nnull,x\nnull,y\n", upsert...) // in the order of the file, 2 makes way for 1
		b.Expect("SELECT * FROM t ORDER BY mail", "1|b", "2|c", "NULL|x", "NULL|y")
	})
}

func TestTheLastOfKeysThatTheDatabaseEquatesWins(t *testing.T) {
	for _, index := range []string{"PRIMARY KEY", ""} {
		eachBench(t, testenv.Kinds, func(b *bench) {
			b.Exec("CREATE TABLE t (k " + b.caseless() + " " + index + ", v INT)")
			b.export(records(3000, "key%d,1")+records(3000, "KEY%d,2")+records(1000, "Key%d,3"), upsert...)
			b.Expect("SELECT v, substr(k, 1, 3), count(*) FROM t GROUP BY 1, 2 ORDER BY v", "2|KEY|2000", "3|Key|1000")
			if b.kind != "sqlite" {
				b.export("été,4\nzoo,4\nÉTÉ,5\n", upsert...)
				b.Expect("SELECT k, v FROM t WHERE v > 3 ORDER BY v", "zoo|4", "ÉTÉ|5")
			}
		})
	}
}

func TestNothingIsKeptOfAFailedExport(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(9) NOT NULL, n INT CHECK (n >= 0));\nINSERT INTO t VALUES (999999, 'there', 0)")
		good, last := records(many, "%d,v,%d"), fmt.Sprint("part-0, line ", many+1, ": ")
		for bad, wants := range map[string][]string{
			"0,v,x":        {"column n (", `value "x"`, "not a whole number"},
			"0,null,1":     {"column v (", "cannot be NULL"},
			"0,v,1,2":      {"it has 4 fields, but line 1 has 3"},
			"1,v,1":        {"duplicate key", "line 1:"},
			"999999,v,1":   {"the database refused the row", `k = "999999"`},
			"500000,v,-17": {"the database refused the row", `n = "-17"`},
		} {
			b.refuse(good+bad, nil, append(wants, last, "Nothing was committed")...)
		}
		b.refuse(good, []string{"--validate"}, "validation failed")
		if s := b.export(good, "--dry-run"); s.Read != many || s.Written != 0 {
			b.Errorf("a dry run gives %+v", s)
		}
		b.Exec("DELETE FROM t")
		b.export(good, "--validate")
		b.Expect("SELECT count(*) FROM t", fmt.Sprint(many))
	})
}

func TestWritersThatWaitForEachOtherGiveWayToOne(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, mail " + b.caseless() + " UNIQUE)")
		b.refuse(records(many-1, "%d,m%d")+"999999,M1\n", nil, fmt.Sprint("line ", many), `mail = "M1"`)
		b.Exec("DROP TABLE t;\nCREATE TABLE t (k INT PRIMARY KEY);\nCREATE TABLE tally (n INT);\nINSERT INTO tally VALUES (0);\n" + b.pick("",
			"CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW IF NEW.k % 10000 = 0 THEN UPDATE tally SET n = n + 1; END IF",
			`CREATE FUNCTION counts() RETURNS trigger AS 'BEGIN UPDATE tally SET n = n + 1; RETURN NEW; END' LANGUAGE plpgsql;
			CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW WHEN (NEW.k % 10000 = 0) EXECUTE FUNCTION counts()`))
		if s := b.export(records(many, "%d")); s.Writers != 1 || s.Written != many {
			b.Errorf("got %+v", s)
		}
		b.Expect("SELECT count(*), min(n) FROM t, tally", fmt.Sprint(many, "|10"))
	})
}

func TestFileOrderIsKeptWhereItMatters(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		serial := b.pick("INTEGER", "INT AUTO_INCREMENT", "INT GENERATED ALWAYS AS IDENTITY")
		b.Exec("CREATE TABLE t (id " + serial + " PRIMARY KEY, k INT UNIQUE)")
		text := records(1000, "%d")
		b.export(text, "--columns", "k")
		b.export("2002\n2001\n", append(upsert, "--columns", "k")...)
		b.Expect("SELECT k FROM t ORDER BY id", append(strings.Fields(text), "2002", "2001")...)
		b.Exec("DROP TABLE t;\nCREATE TABLE t (k INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (k))")
		chain := "1000,null\n"
		for k := 999; k > 0; k-- {
			chain += fmt.Sprintf("%d,%d\n", k, k+1)
		}
		b.export(chain)
		b.Expect("SELECT count(parent) FROM t", "999")
	})
}

func TestStaging(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v INT);\nCREATE TABLE s (v INT, k INT);\nINSERT INTO t VALUES (0, 0);\nINSERT INTO s VALUES (-1, -1)")
		staged := []string{"--staging-table", "s"}
		b.refuse("1,2\n", staged, "--clear-staging-table")
		b.refuse("1,2\n0,2\n", append(staged, "--clear-staging-table"), "line 2", `k = "0"`)
		b.export(records(1000, "%d,7"), append(staged, "--validate", "--direct")...)
		b.Expect("SELECT count(*), sum(v), (SELECT count(*) FROM s) FROM t", "1001|7000|0")
	})
}

func TestCall(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(20));\n" + b.pick("",
			"CREATE PROCEDURE put(n INT, s VARCHAR(20)) INSERT INTO t VALUES (2 * n, s);\nCREATE PROCEDURE again(n INT, s TEXT) CALL put(n, s)",
			`CREATE PROCEDURE put(n int, s text) AS 'INSERT INTO t VALUES (2 * n, s)' LANGUAGE sql;
			CREATE FUNCTION again(int, varchar) RETURNS void AS 'INSERT INTO t VALUES (2 * $1, $2)' LANGUAGE sql`))
		b.export(records(5000, `%d,it's \ $1?`), "--call", "put")
		b.export("-1,null\n", "--call", "again")
		b.refuse(records(300, "1000%d,v")+"7,v\n-9,v\n", []string{"--call", "put"}, "line 301")
		b.Expect("SELECT count(*), sum(k), min(v), count(v) FROM t", `5001|25004998|it's \ $1?|5000`)
	})
}

func TestBadRecordsCanBeLeftOut(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, n INT CHECK (n >= 0));\nINSERT INTO t VALUES (-5, 0)")
		rejects, text := filepath.Join(b.dir, "rejects"), "1, 1\n2,x\n-5,1\n"+records(2000, "1%d,1")+"1,2\n3,-1\n4\n"
		b.refuse(text, []string{"--max-errors", "4", "--reject-file", rejects}, "more than 4 records are bad")
		if s := b.export(text, "--max-errors", "5", "--reject-file", rejects); s.Read != 2006 || s.Written != 2001 || s.Rejected != 5 {
			b.Errorf("got %+v", s)
		}
		b.Expect("SELECT count(*), sum(n) FROM t", "2002|2001")
		kept, _ := os.ReadFile(rejects)
		reasons, _ := os.ReadFile(rejects + ".reasons")
		if string(kept) != "2,x\n-5,1\n1,2\n3,-1\n4\n" || strings.Count(string(reasons), "part-0, line ") != 5 {
			b.Errorf("the rejects are\n%s%s", kept, reasons)
		}
	})
}

func TestALoadIDLoadsOnce(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT)")
		text := records(many+1, "%d")
		b.export(text, "--load-id", "a")
		if s := b.export(text, "--load-id", "a", "-m", "1"); s.Skipped != many+1 || s.Written != 0 {
			b.Errorf("a repeat gives %+v", s)
		}
		b.refuse("1\n", []string{"--load-id", "a"}, "other rows or options")
		b.export("1\n", "--load-id", "A")
		b.Expect("SELECT count(*) FROM t", fmt.Sprint(many+2))
	})
}

func TestCommitsAsItGoesOnlyWhenTold(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY);\nINSERT INTO t VALUES (750)")
		s, err := b.exportWith(b.Context(), b.URL, records(1000, "%d"),
			"-Dsqoop.export.records.per.statement=50", "-Dsqoop.export.statements.per.transaction=6", "-m", "1")
		if err == nil || s.Written != 600 || !strings.Contains(err.Error(), "600 of 1000 records") || !strings.Contains(err.Error(), `k = "750"`) {
			b.Errorf("got %+v, %v", s, err)
		}
		b.Expect("SELECT count(*) FROM t", "601")
	})
}

func TestATableWithoutTransactions(t *testing.T) {
	eachBench(t, []string{"mysql", "mariadb"}, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v ENUM('a', 'b')) ENGINE=MyISAM")
		b.refuse(records(1000, "%d,a")+"0,c\n", nil, "not one of a, b", "Nothing was committed")
		b.refuse(records(1000, "%d,a")+"9,b\n", nil, "duplicate key", "Nothing was committed")
		b.export(records(1000, "%d,a"))
		b.export(records(2000, "%d,b"), upsert...)
		b.refuse("5,a\n", nil, "has no transactions")
		b.Expect("SELECT v, count(*) FROM t GROUP BY v", "b|2000")
	})
}

func TestAwkwardNamesViewsAndSchemas(t *testing.T) {
	eachBench(t, testenv.Kinds, func(b *bench) {
		odd := b.Quote("it's `a` \"b\"; --%s?")
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, " + odd + " INT, twice INT GENERATED ALWAYS AS (2 * k) STORED)")
		b.export(records(300, "%d,1"))
		b.export(records(400, "%d,2"), upsert...)
		b.export(records(100, "%d,3"), updateOnly...)
		b.Expect("SELECT count(*), sum("+odd+"), max(twice) FROM t", "400|900|800")
		if b.kind == "postgresql" {
			b.Exec(`CREATE SCHEMA "Other";` + "\n" + `CREATE TABLE "Other".u (k INT);` + "\n" + `CREATE VIEW "Other".t AS SELECT * FROM "Other".u`)
			b.export("1\n2\n", "--", "--schema", "Other")
			b.Expect(`SELECT sum(k) FROM "Other".u`, "3")
		}
	})
}
