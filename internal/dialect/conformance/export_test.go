package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/testenv"
)

func TestUpdatesAndUpserts(t *testing.T) {
	for name, definition := range map[string]string{
		"primary key": "k INT PRIMARY KEY, v VARCHAR(9), w INT", "no index": "k INT, v VARCHAR(9), w INT",
		"another unique index": "k INT PRIMARY KEY, v VARCHAR(9), w INT UNIQUE", "only another": "k INT, v VARCHAR(9), w INT UNIQUE",
	} {
		t.Run(name, func(t *testing.T) {
			eachBench(t, everyKind, func(b *bench) {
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
	eachBench(t, everyKind, func(b *bench) {
		b.create("k INT UNIQUE, mail VARCHAR(9) UNIQUE")
		b.export("1,a\n2,b\n")
		b.refuse("3,c\n4,a\n", upsert, "line 2", `mail = "a"`)
		b.export("2,c\n1,b\n", upsert...) // in the order of the file, 2 makes way for 1
		b.Expect("SELECT * FROM t ORDER BY mail", "1|b", "2|c")
		b.create("k INT, mail VARCHAR(9) UNIQUE")
		b.export("null,x\nnull,y\n", upsert...)
		b.Expect("SELECT * FROM t ORDER BY mail", "NULL|x", "NULL|y")
	})
}

func TestTheLastOfKeysThatTheDatabaseEquatesWins(t *testing.T) {
	for _, index := range []string{"PRIMARY KEY", ""} {
		eachBench(t, everyKind, func(b *bench) {
			b.Exec("CREATE TABLE t (k " + b.caseless() + " " + index + ", v INT)")
			b.export(records(3000, "key%d,1")+records(3000, "KEY%d,2")+records(1000, "Key%d,3"), upsert...)
			b.Expect("SELECT v, count(*) FROM t GROUP BY v ORDER BY v", "2|2000", "3|1000")
			// Oracle cannot change the key that a MERGE matches on.
			b.Expect("SELECT k FROM t WHERE v = 3 AND k = 'Key7'", b.pick(by{"": "Key7", "oracle": "key7"}))
			if b.kind != "sqlite" {
				b.export("été,4\nzoo,4\nÉTÉ,5\n", upsert...)
				b.Expect("SELECT k, v FROM t WHERE v > 3 ORDER BY v", "zoo|4", b.pick(by{"": "ÉTÉ|5", "oracle": "été|5"}))
			}
		})
	}
}

func TestNothingIsKeptOfAFailedExport(t *testing.T) {
	eachBench(t, everyKind, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(9) NOT NULL, n INT CHECK (n >= 0));\nINSERT INTO t VALUES (999999, 'there', 0)")
		good, last := records(many, "%d,v,%d"), fmt.Sprint("part-0, line ", many+1, ": ")
		for bad, wants := range map[string][]string{
			"0,v,x":        {"column n (", `value "x"`, " number"},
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
		if slices.Contains(testenv.VendorKinds, b.kind) { // what stands in has no triggers
			return
		}
		b.Exec("DROP TABLE t;\nCREATE TABLE t (k INT PRIMARY KEY);\nCREATE TABLE tally (n INT);\nINSERT INTO tally VALUES (0);\n" + b.pick(by{
			"mysql": "CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW IF NEW.k % 10000 = 0 THEN UPDATE tally SET n = n + 1; END IF",
			"postgresql": `CREATE FUNCTION counts() RETURNS trigger AS 'BEGIN UPDATE tally SET n = n + 1; RETURN NEW; END' LANGUAGE plpgsql;
			CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW WHEN (NEW.k % 10000 = 0) EXECUTE FUNCTION counts()`}))
		if s := b.export(records(many, "%d")); s.Writers != 1 || s.Written != many {
			b.Errorf("got %+v", s)
		}
		b.Expect("SELECT count(*), min(n) FROM t, tally", fmt.Sprint(many, "|10"))
	})
}

func TestFileOrderIsKeptWhereItMatters(t *testing.T) {
	eachBench(t, everyKind, func(b *bench) {
		serial := b.pick(by{"sqlite": "INTEGER", "mysql": "INT AUTO_INCREMENT", "sqlserver": "INT IDENTITY", "": "INT GENERATED ALWAYS AS IDENTITY"})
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
	eachBench(t, everyKind, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v INT);\nCREATE TABLE s (v INT, k INT);\nINSERT INTO t VALUES (0, 0);\nINSERT INTO s VALUES (-1, -1)")
		staged := []string{"--staging-table", "s"}
		b.refuse("1,2\n", staged, "--clear-staging-table")
		b.refuse("1,2\n0,2\n", append(staged, "--clear-staging-table"), "line 2", `k = "0"`)
		b.export(records(1000, "%d,7"), append(staged, "--validate", "--direct")...)
		b.Expect("SELECT count(*), sum(v) FROM t", "1001|7000")
		b.Expect("SELECT count(*) FROM s", "0")
	})
}

func TestCall(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(20));\n" + b.pick(by{
			"sqlserver": "CREATE PROCEDURE put(@n INT, @s VARCHAR(20)) AS BEGIN INSERT INTO t VALUES (2 * @n, @s); END;\n" +
				"CREATE PROCEDURE again(@n INT, @s NVARCHAR(max)) AS BEGIN INSERT INTO t VALUES (2 * @n, @s); END",
			"oracle": "CREATE PROCEDURE put(n NUMBER, s VARCHAR2) AS BEGIN INSERT INTO t VALUES (2 * n, s); END;;\n" +
				"CREATE PROCEDURE again(n NUMBER, s CLOB) AS BEGIN INSERT INTO t VALUES (2 * n, s); END;",
			"mysql": "CREATE PROCEDURE put(n INT, s VARCHAR(20)) INSERT INTO t VALUES (2 * n, s);\nCREATE PROCEDURE again(n INT, s TEXT) CALL put(n, s)",
			"postgresql": `CREATE PROCEDURE put(n int, s text) AS 'INSERT INTO t VALUES (2 * n, s)' LANGUAGE sql;
			CREATE FUNCTION again(int, varchar) RETURNS void AS 'INSERT INTO t VALUES (2 * $1, $2)' LANGUAGE sql`}))
		b.export(records(5000, `%d,it's \ $1?`), "--call", "put")
		b.export("-1,null\n", "--call", "again")
		b.refuse(records(300, "1000%d,v")+"7,v\n-9,v\n", []string{"--call", "put"}, "line 301")
		b.Expect("SELECT count(*), sum(k), min(v), count(v) FROM t", `5001|25004998|it's \ $1?|5000`)
	})
}

func TestBadRecordsCanBeLeftOut(t *testing.T) {
	eachBench(t, everyKind, func(b *bench) {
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
	eachBench(t, everyKind, func(b *bench) {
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
	eachBench(t, everyKind, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY);\nINSERT INTO t VALUES (750)")
		s, err := b.exportWith(b.Context(), b.URL, records(1000, "%d"),
			"-Dsqoop.export.records.per.statement=50", "-Dsqoop.export.statements.per.transaction=6", "-m", "1")
		if err == nil || s.Written != 600 || !strings.Contains(err.Error(), "600 of 1000 records") || !strings.Contains(err.Error(), ` = "750"`) {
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
	eachBench(t, everyKind, func(b *bench) {
		odd := b.Quote(b.pick(by{"": "it's `a` \"b\"; --%s? [c] @p1", "oracle": "it's `a`; --%s? :1"}))
		b.create("k INT PRIMARY KEY, " + odd + " INT, twice " +
			b.pick(by{"": "INT GENERATED ALWAYS AS (2 * k) STORED", "sqlserver": "AS (2 * k) PERSISTED", "oracle": "INT GENERATED ALWAYS AS (2 * k)"}))
		b.export(records(300, "%d,1"))
		b.export(records(400, "%d,2"), upsert...)
		b.export(records(100, "%d,3"), updateOnly...)
		b.Expect("SELECT count(*), sum("+odd+"), max(twice) FROM t", "400|900|800")
		switch b.Family {
		case "sqlserver":
			b.Exec("CREATE SCHEMA [Other];\nCREATE TABLE [Other].t (k INT)")
			b.export("1\n2\n", "--", "--schema", "Other")
			b.Expect("SELECT sum(k) FROM [Other].t", "3")
		case "postgresql":
			b.Exec(`CREATE SCHEMA "Other";` + "\n" + `CREATE TABLE "Other".u (k INT);` + "\n" + `CREATE VIEW "Other".t AS SELECT * FROM "Other".u`)
			b.export("1\n2\n", "--", "--schema", "Other")
			b.Expect(`SELECT sum(k) FROM "Other".u`, "3")
		}
	})
}

func TestARowThatEndsItsTransactionIsFound(t *testing.T) {
	eachBench(t, []string{"sqlite"}, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY);\nCREATE TRIGGER no BEFORE INSERT ON t WHEN NEW.k IN (70, 700) BEGIN SELECT RAISE(ROLLBACK, 'unlucky'); END")
		b.refuse(records(1000, "%d"), nil, `k = "70"`, "unlucky")
		if s := b.export(records(1000, "%d"), "--max-errors", "2", "--reject-file", filepath.Join(b.dir, "rejects")); s.Written != 998 || s.Rejected != 2 {
			b.Errorf("got %+v", s)
		}
		b.Expect("SELECT count(*) FROM t", "998")
	})
}
