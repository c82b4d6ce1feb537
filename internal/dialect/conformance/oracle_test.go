package conformance

import (
	"fmt"
	"strings"
	"testing"
)

var (
	oracles       = []string{"oracle-stand-in", "oracle"}
	oracleStandIn = oracles[:1]
	nines         = strings.Repeat("9", 38)
)

var oracleSamples = []sample{
	{"NUMBER(38)", "-" + nines, "v = -" + nines, "", "1e38"},
	{"NUMBER(38,37)", "9." + nines[1:], "v = 9." + nines[1:], "", "10"},
	{"NUMBER", "0.05", "v = 0.05", "", "12a"},
	{"NUMBER(5,2)", "+1E2", "v = 100", "", "999.995"},
	{"INT", " 7 ", "", "7", "x"},
	{"FLOAT", "1e21", "v = 1e21", "", "NaN"},
	{"BINARY_FLOAT", "0.5", "v = 0.5", "", "1e39"},
	{"BINARY_DOUBLE", "-Infinity", "v < -1e100", "", "1e999"},
	{"DATE", "0001-01-01 23:59:59.9", "TO_CHAR(v, 'YYYY-MM-DD HH24:MI:SS')", "0001-01-01 23:59:59", "2031-02-30"},
	{"TIMESTAMP(9)", "2031-04-09 07:05:03.123456789", "TO_CHAR(v, 'HH24:MI:SS.FF9')", "07:05:03.123456789", "2031-04-09 24:00:00"},
	{"TIMESTAMP(0)", "2031-04-09", "TO_CHAR(v, 'YYYY-MM-DD HH24:MI:SS')", "2031-04-09 00:00:00", "09-APR-31"},
	{"TIMESTAMP(3) WITH TIME ZONE", "2031-04-09T00:05:03+05:45", "TO_CHAR(v, 'DD HH24:MI:SS TZH:TZM')", "09 00:05:03 +05:45", "2031-04-09 00:05:03 CST"},
	{"TIMESTAMP(3) WITH TIME ZONE", "2031-07-09 00:05:03.25 America/New_York", "TO_CHAR(v, 'DD HH24:MI:SS.FF2 TZH:TZM')", "09 00:05:03.25 -04:00", "2031-04-09 00:05:03 No/Where"},
	{"TIMESTAMP(3) WITH LOCAL TIME ZONE", "2031-04-09 00:05:03 +8:00", "TO_CHAR(v, 'DD HH24:MI:SS')", "08 16:05:03", "x"},
	{"CHAR(3)", "a", "", "a  ", "four"},
	{"VARCHAR2(4)", "é\t\\", "", "é\t\\", "ééé"},
	{"VARCHAR2(4000 CHAR)", strings.Repeat("é", 2000), "length(v)", "2000", strings.Repeat("x", 4001)},
	{"NVARCHAR2(3)", "ж🦉", "", "ж🦉", "🦉🦉"},
	{"NCHAR(2)", "жж", "", "жж", "жжж"},
	{"CLOB", "short", "", "short", "\xff"},
	{"CLOB", strings.Repeat("ж", 40_000), "length(v)", "40000", "\xff"},
	{"NCLOB", strings.Repeat("ж", 1500), "length(v)", "1500", "\xff"},
	{"RAW(2)", "c0 F", "", "\xc0\x0f", "1 2 3"},
	{"BLOB", "0x" + strings.Repeat("005c0a", 20_000), "", strings.Repeat("\x00\\\n", 20_000), "c0ffee"},
}

func TestOracleTakesEmptyTextForNull(t *testing.T) {
	eachBench(t, oracles, func(b *bench) {
		b.create("k VARCHAR2(9) PRIMARY KEY, n NVARCHAR2(9), r RAW(9)")
		b.refuse("a,b,01\n,b,01\n", nil, "line 2", "takes empty text for NULL")
		b.export("a,ж,01\nb,,\n") // a last NULL would decide the type of an array
		b.Expect("SELECT * FROM t ORDER BY k", "a|ж|\x01", "b|NULL|NULL")
	})
}

func TestOracleKeepsOrderAmongLongValues(t *testing.T) {
	eachBench(t, oracles, func(b *bench) {
		b.create("k CHAR(5) PRIMARY KEY, v CLOB")
		long := strings.Repeat("x", 5000)
		b.export("a,1\na,"+long+"\nb,"+long+"\nb,12\nc,\n", upsert...)
		if s := b.export("c,123\nd,"+long+"\n", updateOnly...); s.Unmatched != 1 {
			b.Errorf("got %+v", s)
		}
		b.Expect("SELECT k, length(v) FROM t ORDER BY k", "a    |5000", "b    |2", "c    |3")
	})
}

func TestOracleNames(t *testing.T) {
	eachBench(t, oracles, func(b *bench) {
		b.Exec(`CREATE TABLE t (k INT);` + "\n" + `CREATE TABLE "t" ("k" INT, "Mixed Case" INT);` + "\n" + `CREATE TABLE pay$roll (k INT PRIMARY KEY, v INT)`)
		b.export("1,2\n")
		b.Expect(`SELECT * FROM "t"`, "1|2")
		b.table = `"T"`
		b.export("3\n")
		b.Expect(`SELECT * FROM t`, "3")
		b.table = "pay$roll"
		b.export("1,1\n")
		b.export("1,2\n2,2\n", "-Doraoop.export.merge=true", "--direct", "--update-key", "k")
		if b.StandIn != nil {
			b.Exec("INSERT INTO all_synonyms VALUES ('PUBLIC', 'WAGES', 'PUBLIC', 'PAY$ROLL', NULL)")
			b.table = "wages"
		}
		b.export("3,2\n")
		b.Expect("SELECT sum(k), sum(v) FROM pay$roll", "6|6")
	})
}

func TestOracleWouldNotStoreAQuestionMark(t *testing.T) {
	eachBench(t, oracleStandIn, func(b *bench) {
		const we8mswin1252 = "178"
		b.Exec(`UPDATE nls_database_parameters SET "VALUE" = '` + we8mswin1252 + "'")
		b.create("v VARCHAR2(2), n NVARCHAR2(2)")
		b.refuse("ж,ж\n", nil, "column V", "character set lacks")
		b.export("é€,ж\n1,null\n", "--input-null-string", "null")
		b.Expect("SELECT * FROM t ORDER BY v", "1|NULL", "é€|ж")
		if b.sent("(argument 1 is national)") || !b.sent("(argument 2 is national)") {
			b.Error("the national column, and it alone, must be bound as one")
		}
	})
}

func TestOracleErrors(t *testing.T) {
	eachBench(t, oracleStandIn, func(b *bench) {
		// The last is a key that another writer added in the course of a MERGE.
		for _, number := range []int{54, 60, 8177, 1} {
			b.create("k INT PRIMARY KEY, v INT")
			b.StandIn.Inject(func(statement string) (injected int) {
				if strings.HasPrefix(statement, "MERGE") {
					injected, number = number, 0
				}
				return injected
			})
			if s := b.export("1,1\n2,2\n", upsert...); s.Rejected != 0 || number != 0 {
				b.Errorf("got %+v", s)
			}
			b.Expect("SELECT count(*) FROM t", "2")
		}
		b.refuse(records(5000, "1%d,1")+"2,2\n", nil, "line 5001", "ORA-00001")

		// Oracle would let them wait for each other for ever.
		b.Exec("INSERT INTO all_triggers VALUES ('PUBLIC', 'T', 'ENABLED')")
		if s := b.export(records(many, "1%d,1")); s.Writers != 1 {
			b.Errorf("a table with a trigger gets %d writers", s.Writers)
		}
		b.Expect("SELECT count(*) FROM t", fmt.Sprint(many+2))
	})
}
