package standin

import (
	"cmp"
	"crypto/tls"
	_ "embed"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

//go:embed sqlserver.sql
var sqlServerCatalogue string

var sqlServer = &vendor{
	settings:  ";MODE=MSSQLServer;DATABASE_TO_UPPER=FALSE;CASE_INSENSITIVE_IDENTIFIERS=TRUE",
	catalogue: sqlServerCatalogue,
	rewrites: []rewrite{
		rewriting(`@p(\d+)`, `?$1`),
		rewriting(` WITH \([\w, ]+\)`, ``), // the session keeps UPDLOCK's promise itself
		rewriting(`^UPDATE t SET (.*?) FROM (\S+) t JOIN (.*) ON (.*)$`, `MERGE INTO $2 t USING $3 ON ($4) WHEN MATCHED THEN UPDATE SET $1`),
		rewriting(`^SAVE TRANSACTION`, `SAVEPOINT`),
		rewriting(`^ROLLBACK TRANSACTION`, `ROLLBACK TO SAVEPOINT`),
		rewriting(`^(DROP INDEX \S+) ON \S+$`, `$1`),
		rewriting(` IDENTITY\b`, ` GENERATED ALWAYS AS IDENTITY`),
		rewriting(` AS (\([^()]*\)) PERSISTED`, ` int GENERATED ALWAYS AS $1`),
		rewriting(`CONVERT\(varchar\(64\), HASHBYTES\((‹\d+›), CAST\((.*) AS varchar\(max\)\)\), 2\)`, `RAWTOHEX(SHA256($2, $1))`),
		rewriting(`\)\) COLLATE \w+_UTF8`, `))`),
		rewriting(`NCHAR\(0\)`, `CHR(0)`),
	},
	typeName: regexp.MustCompile(`(?i)\b((?:tiny|small|big)?int|bit|real|float|decimal|numeric|(?:small)?money|date|time|datetime2|datetimeoffset|` +
		`(?:small)?datetime|uniqueidentifier|n?(?:var)?char|(?:var)?binary|n?text|image|xml|sql_variant)\b(?:\((\w+)(?:, ?(\d+))?\))?(?: COLLATE (\w+))?`),
	declare: declareSQLServer,
	numbers: map[int]int{
		22001: 2628, 22003: 8115, 22004: 8115, 22007: 241, 22018: 245, 23502: 515, 23503: 547, 23505: 2627, 23506: 547, 23513: 547, 23514: 245,
		40001: 1205, 42101: 2714, 50200: 1222, 90063: 6401, 90131: 1205, 90154: 544,
	},
}

// plainSQLServerTypes gives H2's type, and the bytes, precision and scale in the catalogue.
var plainSQLServerTypes = map[string][4]string{
	"tinyint": {"SMALLINT CHECK (VALUE BETWEEN 0 AND 255)", "1"}, "smallint": {"SMALLINT", "2"}, "int": {"INT", "4"}, "bigint": {"BIGINT", "8"},
	"bit": {"SMALLINT", "1"}, "real": {"REAL", "4"}, "float": {"DOUBLE PRECISION", "8"},
	"money":      {"NUMERIC(19,4) CHECK (VALUE BETWEEN -922337203685477.5808 AND 922337203685477.5807)", "8", "19", "4"},
	"smallmoney": {"NUMERIC(10,4) CHECK (VALUE BETWEEN -214748.3648 AND 214748.3647)", "4", "10", "4"},
	"date":       {"DATE", "3"}, "datetime": {"TIMESTAMP(3) CHECK (VALUE >= '1753-01-01')", "8", "23", "3"},
	"smalldatetime":    {"TIMESTAMP(0) CHECK (VALUE BETWEEN '1900-01-01' AND '2079-06-07')", "4", "16"},
	"uniqueidentifier": {"UUID", "16"}, "image": {"VARBINARY", "16"}, "xml": {"VARCHAR", "-1"}, "sql_variant": {"VARCHAR(4000)", "8016"},
}

func declareSQLServer(match []string) declaration {
	d, size := declaration{base: strings.ToLower(match[1])}, strings.ToLower(match[2])
	if plain, ok := plainSQLServerTypes[d.base]; ok {
		d.h2, d.bytes, d.digits, d.places = plain[0], plain[1], plain[2], plain[3]
		return d
	}
	n, _ := strconv.Atoi(size)
	switch d.base {
	case "decimal", "numeric":
		d.digits, d.places = size, cmp.Or(match[3], "0")
		d.h2, d.bytes = fmt.Sprintf("NUMERIC(%s,%s)", d.digits, d.places), fmt.Sprint(5+4*(min(n/10, 1)+min(n/20, 1)+min(n/29, 1)))
	case "time", "datetime2", "datetimeoffset":
		d.places, d.bytes = cmp.Or(size, "7"), "8"
		d.h2 = fmt.Sprintf(map[string]string{"time": "TIME(%s)", "datetime2": "TIMESTAMP(%s)", "datetimeoffset": "TIMESTAMP(%s) WITH TIME ZONE"}[d.base], d.places)
	default:
		if d.h2 = "VARBINARY"; !strings.HasSuffix(d.base, "binary") {
			if d.h2, d.collation = "VARCHAR", cmp.Or(match[4], "SQL_Latin1_General_CP1_CI_AS"); strings.Contains(d.collation, "_CI") {
				d.h2 = "VARCHAR_IGNORECASE"
			}
		}
		if d.bytes = "-1"; n > 0 {
			d.h2, d.bytes = d.h2+"("+size+")", fmt.Sprint(n*(1+strings.Count(d.base[:1], "n")))
		}
	}
	return d
}

// SQLServer returns a database behind a TDS server on loopback, which a user called logmill can log in to.
func SQLServer(t testing.TB, password string, certificate tls.Certificate) *Database {
	t.Helper()
	db := newDatabase(t, sqlServer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	db.URL = fmt.Sprintf("jdbc:sqlserver://%s;databaseName=%s;user=logmill;password={%s};encrypt=false", listener.Addr(), db.name, password)
	db.rangesInUse = map[*sqlServerSession]lockMode{}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go db.serveTDS(conn, password, certificate)
		}
	}()
	return db
}
