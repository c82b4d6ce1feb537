package conformance

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/testenv"
)

var (
	sqlServers       = []string{"sqlserver-stand-in", "sqlserver"}
	sqlServerStandIn = sqlServers[:1]
)

// The values that are refused are those that the driver would wrap, clamp or garble, or panic on.
var sqlServerSamples = []sample{
	{"tinyint", "255", "", "255", "300"},
	{"smallint", "-32768", "", "-32768", "1.5"},
	{"int", "2147483647", "", "2147483647", "2147483648"},
	{"bigint", "-9223372036854775808", "", "-9223372036854775808", "9223372036854775808"},
	{"bit", "Y", "v = 1", "", "2"},
	{"real", "3.4028234e38", "v > 3.4e38", "", "1e39"},
	{"float", "-1.7976931348623157e308", "v < -1.79e308", "", "NaN"},
	{"decimal(9,2)", "5", "", "5.00", "1e7"},
	{"decimal(19,2)", "-1.500", "", "-1.50", "99999999999999999.995"},
	{"numeric(28,0)", "1e3", "", "1000", "1e28"},
	{"decimal(38,10)", "-" + strings.Repeat("9", 28) + ".9999999999", "", "-" + strings.Repeat("9", 28) + ".9999999999", "1e28"},
	{"money", "-922337203685477.5808", "", "-922337203685477.5808", "922337203685477.5808"},
	{"smallmoney", "214748.3647", "", "214748.3647", "214748.3648"},
	{"date", "0001-01-01", "v = '0001-01-01'", "", "0000-12-31"},
	{"time(0)", "23:59:59", "v = '23:59:59'", "", "23:59:59.5"},
	{"time(3)", "23:59:59.999", "v = '23:59:59.999'", "", "24:00:00"},
	{"time(7)", "23:59:59.9999999", "v = '23:59:59.9999999'", "", "1:00:00.00000001"},
	{"datetime2(7)", "9999-12-31 23:59:59.9999999", "v = '9999-12-31 23:59:59.9999999'", "", "9999-12-31 23:59:59.99999999"},
	{"datetime2(5)", "0001-01-01 23:59:59.123456", "v = '0001-01-01 23:59:59.12346'", "", "0000-01-01"},
	{"datetime2(1)", "2031-04-09 07:05:03.96", "v = '2031-04-09 07:05:04'", "", "2031-02-30"},
	{"datetimeoffset(2)", "2031-04-09T00:05:03.25+05:45", "CAST(v AS datetime2(2)) IS NOT NULL AND v = '2031-04-09 00:05:03.25+05:45'", "", "2031-04-09T00:05+15"},
	{"datetime", "1753-01-01 00:00:00.01", "v = '1753-01-01T00:00:00.010'", "", "1700-01-01"},
	{"smalldatetime", "2079-06-06T23:59:00", "v = '2079-06-06T23:59:00'", "", "2080-01-01"},
	{"char(3)", "abc", "", "abc", "four"},
	{"varchar(4)", "é\t€\\", "", "é\t€\\", "🦉"},
	{"varchar(4) COLLATE Japanese_CI_AS", "日本", "", "日本", "日本語"},
	{"varchar(max)", strings.Repeat("é", 9000), "len(v)", "9000", "ж"},
	{"varchar(4) COLLATE Latin1_General_100_BIN2_UTF8", "🦉", "", "🦉", "🦉!"},
	{"nchar(2)", "42", "", "42", "420"},
	{"nvarchar(10)", "🦉🦉🦉🦉🦉", "", "🦉🦉🦉🦉🦉", strings.Repeat("x", 40_000)},
	{"nvarchar(3)", "", "v = ''", "", "🦉🦉"},
	{"nvarchar(max)", strings.Repeat("ж", 40_000), "len(v)", "40000", "\xff"},
	{"text", "é", "", "é", "ж"},
	{"ntext", "ж", "", "ж", "\xff"},
	{"xml", "<a>ж</a>", "CAST(v AS nvarchar(max))", "<a>ж</a>", "\xff"},
	{"sql_variant", "ж", "CAST(v AS nvarchar(9))", "ж", strings.Repeat("x", 4001)},
	{"binary(2)", "c0 F", "", "\xc0\x0f", "1 2 3"},
	{"varbinary(9)", "0x", "v = 0x", "", "zz"},
	{"varbinary(max)", "0x" + strings.Repeat("005c0a", 9000), "", strings.Repeat("\x00\\\n", 9000), "c0ffee"},
	{"image", "0 ff", "", "\x00\xff", "zz"},
	{"uniqueidentifier", "123E4567E89B12D3A456426614174000", "v = '123e4567-e89b-12d3-a456-426614174000'", "", "123"},
}

func (b *bench) sent(part string) bool {
	return slices.ContainsFunc(b.StandIn.Statements(), func(statement string) bool { return strings.Contains(statement, part) })
}

// The driver sends a column that cannot be NULL in another form.
func TestSQLServerColumnsThatCannotBeNull(t *testing.T) {
	eachBench(t, sqlServers, func(b *bench) {
		b.create("a tinyint NOT NULL, b smallint NOT NULL, c int NOT NULL, d bigint NOT NULL, e bit NOT NULL, f real NOT NULL, g float NOT NULL, " +
			"h int DEFAULT 7, unloaded ntext, another money")
		b.export("255,-2,-3,-4,1,0.5,0.25,null\n", "--columns", "a,b,c,d,e,f,g,h")
		b.Expect("SELECT a, b, c, d, f, g, h FROM t WHERE e = 1", "255|-2|-3|-4|0.5|0.25|NULL")

		// Records are checked against the target, so a staging table can be stricter.
		b.create("k int, v nvarchar(max), n decimal(20,0)")
		b.Exec("CREATE TABLE s (k int NOT NULL, v nvarchar(10), n decimal(3,0))")
		for bad, want := range map[string]string{"null,a,1": "cannot be NULL", "1," + strings.Repeat("x", 40_000) + ",1": "holds 10", "1,a,1000": "out of the range"} {
			b.refuse(records(1000, "%d,a,1")+bad, []string{"--staging-table", "s"}, "line 1001", want)
		}
	})
}

// A job's rows reach the driver without the checks that an export's get.
func TestASumTooLargeForItsColumnIsNotWrapped(t *testing.T) {
	eachBench(t, sqlServers, func(b *bench) {
		b.create("path nvarchar(510) COLLATE Latin1_General_BIN2 PRIMARY KEY, bytes int")
		r := newRig(b.T, "\n    keys: {path: path}\n    measures: {bytes: sum(bytes)}", b.URL)
		if _, err := r.load(r.aggregate(manyLines(1000)+line("/z", 1<<32+5), 1)); err == nil || !strings.Contains(err.Error(), "out of the range of int") {
			b.Errorf("got %v", err)
		}
		b.Expect("SELECT count(*) FROM t", "0")
	})
}

func TestSQLServerIdentityAndHints(t *testing.T) {
	eachBench(t, sqlServers, func(b *bench) {
		b.create("id int IDENTITY PRIMARY KEY, k int")
		b.Exec("CREATE TABLE s (id int, k int)")
		b.refuse("7,1\n", nil, "--identity-insert")
		b.refuse("7,1\n", append(upsert, "--", "--identity-insert"), "cannot be updated")
		b.refuse("7,1\n", []string{"--", "--identity-insert", "--table-hints", "TABLOCK) SELECT 1; --"}, "not a list of hints")
		b.export("7,1\n", "--", "--identity-insert", "--table-hints", "TABLOCK, HOLDLOCK")
		b.export("8,1\n", "--staging-table", "s", "--", "--identity-insert")
		b.export("8,2\n", "--update-key", "id")
		b.export("7,3\n9,3\n", "-Dorg.apache.sqoop.manager.sqlserver.table.identity=true", "--update-key", "id", "--update-mode", "allowinsert")
		b.Expect("SELECT * FROM t ORDER BY id", "7|3", "8|2", "9|3")
		b.export("10,1\n", "--", "--identity-insert")
		if b.StandIn != nil && b.sent("INSERT BULK [t]") {
			b.Error("a bulk copy may number the rows afresh")
		}
		if b.StandIn != nil && !b.sent("INSERT INTO [t] WITH (TABLOCK, HOLDLOCK) (") {
			b.Error("the hints were not sent")
		}
	})
}

func TestSQLServerKeysAreComparedInTheirOwnType(t *testing.T) {
	eachBench(t, sqlServers, func(b *bench) {
		b.create("k varchar(9) COLLATE Latin1_General_BIN2, ts datetime, v int, PRIMARY KEY (k, ts)")
		for _, v := range "12" {
			b.export(fmt.Sprintf("é,2031-04-09 07:05:03.003,%c\nÉ,2031-04-09 07:05:03.003,%[1]c\n", v), "--update-key", "k,ts", "--update-mode", "allowinsert")
		}
		b.Expect("SELECT k, v FROM t ORDER BY k", "É|2", "é|2")
		if b.StandIn != nil && !b.sent("CAST([k] AS varchar(9)) AS [k], CAST([ts] AS datetime) AS [ts]") {
			b.Error("a staged key keeps a type that no index of the target is in")
		}
	})
}

func TestSQLServerErrors(t *testing.T) {
	eachBench(t, sqlServerStandIn, func(b *bench) {
		failOnce := func(number int) {
			b.create("k int PRIMARY KEY")
			b.StandIn.Inject(func(statement string) (injected int) {
				if strings.HasPrefix(statement, "(3 rows") {
					injected, number = number, 0
				}
				return injected
			})
		}
		for _, number := range []int{1205, 1222, 40501, 49918} {
			failOnce(number)
			b.export("1\n2\n3\n")
			b.Expect("SELECT count(*) FROM t", "3")
		}
		failOnce(40613)
		b.refuse("1\n2\n3\n", []string{"--", "--non-resilient"}, "40613", "Nothing was committed")
		failOnce(229)
		b.refuse("1\n2\n3\n", nil, "229", "Nothing was committed")

		// A conversion that fails takes the transaction with it.
		b.create("k int PRIMARY KEY, v nvarchar(9) CHECK (CAST(v AS int) > 0)")
		b.refuse(records(1000, "%d,1")+"5000,x\n", nil, "line 1001", `v = "x"`, "(245)")
	})
}

func TestSQLServerLogins(t *testing.T) {
	eachBench(t, sqlServerStandIn, func(b *bench) {
		b.create("k int")
		trust := ";trustStore=" + filepath.Join(testenv.Service(b.T, "LOGMILL_TEST_TLS"), "ca.pem")
		url := strings.TrimSuffix(b.URL, ";encrypt=false")
		byName := strings.Replace(url, "127.0.0.1", "localhost", 1) // the certificate is for localhost
		server, properties, _ := strings.Cut(strings.TrimPrefix(url, "jdbc:sqlserver://"), ";databaseName=")
		jtds := "jdbc:jtds:sqlserver://" + server + "/" + properties
		for url, want := range map[string]string{
			byName: "trustServerCertificate=true", url + trust: "certificate", jtds: "ssl=require", b.URL + ";password=wrong": "Login failed",
			byName + trust: "", url + trust + ";hostNameInCertificate=localhost": "", url + ";trustServerCertificate=true": "",
			jtds + ";ssl=require": "", jtds + ";ssl=off": "", `jdbc:sqlserver://127.0.0.1\LOGS;encrypt=false;databaseName=` + properties: "",
		} {
			if strings.Contains(url, "LOGS") {
				browse(b.T, "LOGS", server)
			}
			if _, err := b.exportWith(b.Context(), url, "1\n"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				b.Errorf("%s gives %v, want %q", url, err, want)
			}
		}
	})
}

// browse answers once as the service that knows the ports of named instances.
func browse(t *testing.T, instance, server string) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:1434")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		if _, client, err := conn.ReadFrom(make([]byte, 64)); err == nil {
			_, port, _ := net.SplitHostPort(server)
			_, _ = conn.WriteTo(fmt.Appendf(nil, "\x05\x00\x00InstanceName;%s;tcp;%s;;", instance, port), client)
		}
	}()
}

func TestSQLServerQueriesCannotWrite(t *testing.T) {
	eachBench(t, sqlServers, func(b *bench) {
		b.create("[update] int")
		db, err := database.Open(dialect.Address{URL: b.URL, ReadOnly: true})
		if err != nil {
			b.Fatal(err)
		}
		defer db.Release()
		for query, allowed := range map[string]bool{
			"SELECT [update], 'drop' FROM t;": true, "SELECT 1DROP TABLE t": false, "SELECT * INTO u FROM t": false,
			"WITH x AS (SELECT * FROM t) DELETE x": false, "SELECT 1 AS ['] DELETE t --']": false,
		} {
			if _, err := db.Query(b.Context(), query); allowed && err != nil || !allowed && (err == nil || !strings.Contains(err.Error(), "read-only")) {
				b.Errorf("%s gives %v", query, err)
			}
		}
	})
}
