package standin

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A Database is one that stands in, and lasts as long as its test.
type Database struct {
	// URL is its JDBC URL.
	URL string
	// Discard makes it drop the rows of bulk copies and arrays, so that a benchmark times the client alone.
	Discard atomic.Bool
	// RoundTrips counts requests.
	RoundTrips atomic.Int64

	vendor        *vendor
	name, h2URL   string
	mu            sync.Mutex
	admin         *h2Conn
	domains       map[string]bool
	procedures    map[string]procedure
	statements    []string
	inject        func(statement string) int
	rangesInUse   map[*sqlServerSession]lockMode
	upgradingLock bool
}

// A vendor is what differs between the two.
type vendor struct {
	settings, catalogue string
	// typeName matches a type in a masked statement, for declare to read.
	typeName *regexp.Regexp
	declare  func(match []string) declaration
	rewrites []rewrite
	// numbers gives the vendor's number for each of H2's errors.
	numbers map[int]int
}

func newDatabase(t testing.TB, v *vendor) *Database {
	t.Helper()
	db := &Database{vendor: v, name: "t_" + strings.ToLower(rand.Text()[:12]), domains: map[string]bool{}, procedures: map[string]procedure{}}
	db.h2URL = "jdbc:h2:mem:" + db.name + ";LOCK_TIMEOUT=60000;NON_KEYWORDS=DAY,HOUR,MINUTE" + v.settings
	address, err := bridgeAddress()
	if err == nil {
		db.admin, err = dialH2(address, db.h2URL)
	}
	if err == nil {
		t.Cleanup(func() { _ = db.admin.Close() })
		_, err = db.admin.run(`CREATE SCHEMA PROCEDURES; CREATE TABLE DECLARED (NAME VARCHAR PRIMARY KEY, BASE VARCHAR,
			BYTES INT, CHARACTERS INT, UNIT VARCHAR, DIGITS INT, PLACES INT, COLLATION VARCHAR);` + v.catalogue)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// Inject has each statement fail with the error that a function numbers, unless that is 0. Its calls never overlap.
func (db *Database) Inject(inject func(statement string) int) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.inject = inject
}

// Statements returns those that it has been sent.
func (db *Database) Statements() []string {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.statements
}

// receive notes a statement, and returns the number of any error to inject.
func (db *Database) receive(statement string) int {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.statements = append(db.statements, statement); db.inject == nil {
		return 0
	}
	return db.inject(statement)
}

// A declaration is a vendor's type. H2 gets a domain for it, by whose name the catalogue finds it again.
type declaration struct {
	base, h2 string
	// Sizes that it lacks are empty.
	bytes, characters, unit, digits, places, collation string
}

func (db *Database) domain(d declaration) (string, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	row := []cell{textCell(strings.Join([]string{d.base, d.bytes, d.unit, d.digits, d.places, d.collation}, ":"))}
	name := `"` + row[0].data + `"`
	if db.domains[name] {
		return name, nil
	}
	for _, part := range []string{d.base, d.bytes, d.characters, d.unit, d.digits, d.places, d.collation} {
		if row = append(row, textCell(part)); part == "" {
			row[len(row)-1] = cell{}
		}
	}
	db.domains[name] = true
	if _, err := db.admin.run("CREATE DOMAIN " + name + " AS " + d.h2); err != nil {
		return "", err
	}
	_, err := db.admin.run("INSERT INTO DECLARED VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row...)
	return name, err
}

// A rewrite turns part of a masked statement into what H2 takes.
type rewrite struct {
	from *regexp.Regexp
	to   string
}

func rewriting(from, to string) rewrite { return rewrite{regexp.MustCompile(`(?is)` + from), to} }

// A masked statement has «n» for each of its quoted names and ‹n› for each literal, which rewrites thus leave alone.
type masked struct {
	text  string
	parts []string
}

var (
	quotedPart = regexp.MustCompile(`\bN'(?:[^']|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\[(?:[^\]]|\]\])*\]`)
	maskedPart = regexp.MustCompile(`[«‹]\d+[»›]`)
)

func mask(statement string) *masked {
	m := &masked{}
	m.text = quotedPart.ReplaceAllStringFunc(statement, func(part string) string {
		if part[0] == '[' {
			part = `"` + strings.NewReplacer("]]", "]", `"`, `""`).Replace(part[1:len(part)-1]) + `"`
		}
		return m.hide(part)
	})
	return m
}

func (m *masked) hide(part string) string {
	if m.parts = append(m.parts, part); part[0] == '"' {
		return fmt.Sprintf("«%d»", len(m.parts)-1)
	}
	return fmt.Sprintf("‹%d›", len(m.parts)-1)
}

func (m *masked) show(text string) string {
	return maskedPart.ReplaceAllStringFunc(text, func(part string) string {
		i, _ := strconv.Atoi(strings.Trim(part, "«»‹›"))
		return m.parts[i]
	})
}

// translate returns some of a masked statement as H2 takes it.
func (db *Database) translate(m *masked, text string) (_ string, err error) {
	for _, r := range db.vendor.rewrites {
		text = r.from.ReplaceAllString(text, r.to)
	}
	text = db.vendor.typeName.ReplaceAllStringFunc(text, func(typ string) string {
		if strings.HasSuffix(typ, "‹") { // a literal of the type
			return typ
		}
		name, failed := db.domain(db.vendor.declare(db.vendor.typeName.FindStringSubmatch(typ)))
		if failed != nil {
			err = failed
			return typ
		}
		return m.hide(name)
	})
	return m.show(text), err
}

// A procedure is one statement. A table in the schema PROCEDURES has its parameters as columns, for the catalogue.
type procedure struct {
	parameters []string
	body       string
}

var (
	definition    = regexp.MustCompile(`(?is)^CREATE PROCEDURE (\w+) ?\((.*?)\) AS BEGIN (.*); END;?$`)
	parameterName = regexp.MustCompile(`(?:^|, )(@?\w+) `)
	argument      = regexp.MustCompile(`\w+\([^()]*\)|[^, ]+`)
)

// define makes a procedure, and reports whether the statement was meant to.
func (db *Database) define(conn *h2Conn, m *masked) (bool, error) {
	parts := definition.FindStringSubmatch(m.text)
	if parts == nil {
		return false, nil
	}
	p := procedure{body: parts[3]}
	for _, name := range parameterName.FindAllStringSubmatch(parts[2], -1) {
		p.parameters = append(p.parameters, name[1])
	}
	table, err := db.translate(m, fmt.Sprintf("CREATE TABLE PROCEDURES.%s (%s)", parts[1], strings.ReplaceAll(parts[2], "@", "")))
	if err == nil {
		_, err = conn.run(table)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.procedures[strings.ToUpper(parts[1])] = p
	return true, err
}

// inline returns the body of a procedure, with the arguments of a call in place of its parameters.
func (db *Database) inline(m *masked, name, arguments string) string {
	db.mu.Lock()
	defer db.mu.Unlock()
	p := db.procedures[strings.ToUpper(strings.Trim(m.show(name), `"`))]
	for i, given := range argument.FindAllString(arguments, -1) {
		p.body = regexp.MustCompile(`([ (])`+p.parameters[i]+`\b`).ReplaceAllString(p.body, "${1}"+given)
	}
	return p.body
}
