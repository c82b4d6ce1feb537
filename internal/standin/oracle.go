package standin

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"logmill/internal/dialect/oracle"
)

//go:embed oracle.sql
var oracleCatalogue string

var oracleDatabase = &vendor{
	settings:  ";MODE=Oracle",
	catalogue: oracleCatalogue,
	// Beside these, each argument is cast to the type that it was bound as.
	rewrites: []rewrite{
		rewriting(`TO_NUMBER\((:\d+)\)`, `CAST($1 AS DECFLOAT)`),
		rewriting(`TO_(BINARY_\w+)\((:\d+)\)`, `CAST(REPLACE($2, 'INF', 'Infinity') AS $1)`),
		rewriting(`TO_TIMESTAMP\((:\d+)`, `TO_TIMESTAMP(REGEXP_REPLACE($1, '(:..)$$', '\1.0')`), // Oracle needs no fraction
		rewriting(`TO_N?[BC]LOB\((:\d+)\)`, `$1`),
		rewriting(`(t\.\S+) = CAST\((\S+) AS N?CHAR\(\d+\)\)`, `RTRIM($1) = RTRIM($2)`),
		rewriting(`p\.value`, `p."VALUE"`),
		rewriting(`^(SET CONSTRAINTS|ALTER SESSION) .*`, `CALL 0`),
	},
	typeName: regexp.MustCompile(`(?i)\b(NUMBER|DECIMAL|(?:SMALL)?INT|FLOAT|BINARY_FLOAT|BINARY_DOUBLE|DATE|TIMESTAMP|N?CHAR|N?VARCHAR2?|N?CLOB|BLOB|RAW)\b` +
		`(?:\((\d+)(?:,(\d+)| (CHAR|BYTE))?\))?( WITH (?:LOCAL )?TIME ZONE)?(?: COLLATE (\w+))?(?: ‹)?`),
	declare: declareOracle,
	numbers: map[int]int{
		22001: 12899, 22003: 1438, 22004: 1438, 22007: 1861, 22018: 1722, 23502: 1400, 23503: 2292, 23505: 1, 23506: 2291, 23513: 2290,
		40001: 60, 42101: 955, 50200: 54, 90063: 1086, 90131: 60,
	},
}

func declareOracle(match []string) declaration {
	d, size := declaration{base: strings.ToUpper(match[1])}, match[2]
	switch d.base {
	case "INT", "SMALLINT":
		d.base, d.h2, d.places = "NUMBER", "NUMERIC(38)", "0"
	case "NUMBER", "DECIMAL":
		if d.base, d.h2 = "NUMBER", "DECFLOAT(38)"; size != "" {
			d.digits, d.places = size, cmp.Or(match[3], "0")
			d.h2 = fmt.Sprintf("NUMERIC(%s,%s)", d.digits, d.places)
		}
	case "FLOAT", "BINARY_DOUBLE":
		d.h2 = "DOUBLE PRECISION"
	case "BINARY_FLOAT":
		d.h2 = "REAL"
	case "DATE":
		d.h2 = "TIMESTAMP(0)"
	case "TIMESTAMP":
		d.places = cmp.Or(size, "6")
		d.base = "TIMESTAMP(" + d.places + ")" + strings.ToUpper(match[5])
		d.h2 = strings.Replace(d.base, "LOCAL ", "", 1)
	case "BLOB":
		d.h2 = "VARBINARY"
	case "RAW":
		d.h2, d.bytes = "VARBINARY("+size+")", size
	default:
		if d.h2, d.collation = "VARCHAR", cmp.Or(match[6], "USING_NLS_COMP"); strings.HasSuffix(d.collation, "_CI") {
			d.h2 = "VARCHAR_IGNORECASE"
		} else if strings.HasSuffix(d.base, "CHAR") && !strings.Contains(d.base, "VAR") {
			d.h2 = "CHAR"
		}
		if d.base == "VARCHAR" {
			d.base = "VARCHAR2"
		}
		if size != "" {
			d.h2, d.bytes, d.characters, d.unit = d.h2+"("+size+")", size, size, "B"
		}
		if size != "" && (d.base[0] == 'N' || strings.EqualFold(match[4], "CHAR")) {
			d.unit = "C"
		}
		if strings.EqualFold(match[4], "CHAR") { // H2 counts UTF-16
			d.h2 = "VARCHAR CHECK (LENGTH(REGEXP_REPLACE(VALUE, '(?s).', '.')) <= " + size + ")"
		}
	}
	return d
}

// oracleServices holds each database by its name.
var oracleServices sync.Map

// Oracle returns a database that the oracle dialect reaches through a test driver, in this process alone.
// URLs of any other service still go to the real driver.
func Oracle(t testing.TB, password string) *Database {
	t.Helper()
	installDriver()
	db := newDatabase(t, oracleDatabase)
	address, _ := bridgeAddress()
	db.URL = fmt.Sprintf("jdbc:oracle:thin:logmill/%s@//%s/%s", password, address, db.name)
	oracleServices.Store(db.name, db)
	t.Cleanup(func() { oracleServices.Delete(db.name) })
	return db
}

var installDriver = sync.OnceFunc(func() { oracle.NewConnector = connectorBefore(oracle.NewConnector) })
