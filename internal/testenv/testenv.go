// Package testenv gives tests the real services that scripts/with-services starts.
package testenv

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/standin"
	"logmill/internal/storage"
)

// Password is that of every test database.
const Password = "logmill-test-secret"

// Service returns a variable that names a service. Without it a test is skipped, except in CI and under `make test`.
func Service(t testing.TB, variable string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a service")
	}
	setting := os.Getenv(variable)
	if setting == "" {
		if os.Getenv("CI")+os.Getenv("LOGMILL_TEST_REQUIRED") != "" {
			t.Fatalf("%s is not set: run the tests with `make test`", variable)
		}
		t.Skipf("%s is not set: `make test` starts the services", variable)
	}
	return setting
}

// Kinds lists the databases that tests run against.
var Kinds = []string{"sqlite", "mysql", "mariadb", "postgresql"}

// EachKind runs a test against each of some kinds.
func EachKind(t *testing.T, kinds []string, test func(t *testing.T, kind string)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

// A DB is an empty database that lasts as long as its test.
type DB struct {
	*database.DB
	// URL holds the user and the password.
	URL string
	// Family is the same for the kinds that take the same SQL.
	Family string
	// StandIn is nil for a real database.
	StandIn *standin.Database
	t       testing.TB
}

func newName() string { return "t_" + strings.ToLower(rand.Text()[:12]) }

// NewDB makes a database of one of the Kinds or VendorKinds.
func NewDB(t testing.TB, kind string) *DB {
	t.Helper()
	switch family, standsIn := strings.CutSuffix(kind, "-stand-in"); {
	case standsIn:
		return newStandIn(t, family)
	case slices.Contains(VendorKinds, kind):
		return newVendorDB(t, kind)
	case kind == "sqlite":
		return open(t, "jdbc:sqlite:"+filepath.Join(t.TempDir(), "test.db"))
	}
	server, name := Service(t, "LOGMILL_TEST_"+strings.ToUpper(kind)), newName()
	in := func(database string) string { return strings.Replace(server, "/?", "/"+database+"?", 1) }
	admin, create, drop := open(t, in("mysql")), " CHARACTER SET utf8mb4", "DROP DATABASE "+name
	if kind == "postgresql" {
		admin, create, drop = open(t, in("postgres")), "", drop+" WITH (FORCE)"
	}
	admin.Exec("CREATE DATABASE " + name + create)
	admin.Release()
	t.Cleanup(func() { admin.Exec(drop) })
	return open(t, in(name))
}

func open(t testing.TB, url string) *DB {
	t.Helper()
	db, err := database.Open(dialect.Address{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Release)
	return &DB{DB: db, URL: url, Family: strings.Split(url, ":")[1], t: t}
}

// Exec runs statements, which a semicolon at the end of a line separates.
func (db *DB) Exec(script string) {
	db.t.Helper()
	ctx := context.Background() // the test's own has ended by the time of its clean-up
	if err := db.With(ctx, func(s *dialect.Session) error {
		for statement := range strings.SplitSeq(strings.TrimSpace(script), ";\n") {
			if _, err := s.SQL().ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		db.t.Fatalf("%s\n%v", script, err)
	}
}

// Rows returns the result of a query, each row joined by bars.
func (db *DB) Rows(query string) (rows []string) {
	db.t.Helper()
	answer, err := db.Query(db.t.Context(), query)
	if err != nil {
		db.t.Fatalf("%s\n%v", query, err)
	}
	for _, row := range answer.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = cell.Text; cell.Null {
				cells[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// Expect fails the test unless a query gives these rows.
func (db *DB) Expect(query string, want ...string) {
	db.t.Helper()
	if got := db.Rows(query); strings.Join(got, "\n") != strings.Join(want, "\n") {
		db.t.Errorf("%s\n got %.2000q\nwant %.2000q", query, got, want)
	}
}

// NewHDFSDir makes a directory on HDFS that lasts as long as its test.
func NewHDFSDir(t testing.TB) string {
	t.Helper()
	dir, files := storage.Join(Service(t, "LOGMILL_TEST_HDFS"), "test", newName()), storage.New(context.Background())
	if err := files.MkdirAll(dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := files.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// SetGlobal changes a MySQL server's setting, given as `name = value`, until the test ends.
func (db *DB) SetGlobal(setting string) {
	name, _, _ := strings.Cut(setting, " ")
	old := db.Rows("SELECT @@GLOBAL." + name)[0]
	if strings.Trim(old, "0123456789") != "" || old == "" {
		old = "'" + old + "'"
	}
	db.Exec("SET GLOBAL " + setting)
	db.t.Cleanup(func() { db.Exec("SET GLOBAL " + name + " = " + old) })
}
