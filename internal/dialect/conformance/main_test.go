package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/load"
	"logmill/internal/sqoop"
	"logmill/internal/standin"
	"logmill/internal/testenv"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	code := m.Run()
	if err := standin.CheckGrammar(); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// A bench exports text into a table called t.
type bench struct {
	*testing.T
	*testenv.DB
	kind, dir string
	created   bool
	// table replaces t.
	table string
}

func eachBench(t *testing.T, kinds []string, test func(b *bench)) {
	testenv.EachKind(t, kinds, func(t *testing.T, kind string) {
		test(&bench{T: t, DB: testenv.NewDB(t, kind), kind: kind, dir: t.TempDir()})
	})
}

var (
	everyKind = slices.Concat(testenv.Kinds, testenv.VendorKinds)
	// servers are those that take more than one writer.
	servers = everyKind[1:]
)

// by gives a text for each family of databases, and under "" for the rest.
type by map[string]string

func (texts by) of(db *testenv.DB) string {
	if text, ok := texts[db.Family]; ok {
		return text
	}
	return texts[""]
}

func (b *bench) pick(texts by) string { return texts.of(b.DB) }

// caseless defines a column of text that ignores case.
func (b *bench) caseless() string {
	if b.kind == "postgresql" {
		b.Exec("CREATE EXTENSION IF NOT EXISTS citext")
	}
	return b.pick(by{
		"sqlite": "TEXT COLLATE NOCASE", "mysql": "VARCHAR(40) CHARACTER SET utf8mb4", "postgresql": "citext",
		"sqlserver": "varchar(40) COLLATE Latin1_General_CI_AS", "oracle": "VARCHAR2(40) COLLATE BINARY_CI",
	})
}

// create makes the table t, in place of any that it made before.
func (b *bench) create(columns string) {
	b.Helper()
	if b.created {
		b.Exec("DROP TABLE t")
	}
	b.Exec("CREATE TABLE t (" + columns + ")")
	b.created = true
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
		args = append(args, "--table", cmp.Or(b.table, "t"))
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
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) {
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
