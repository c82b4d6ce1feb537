package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"logmill/internal/storage"
	"logmill/internal/testenv"
)

// tool returns a command line that real Sqoop, in local mode, and the exporter both take.
func (p *place) tool(program string, db *testenv.DB, options ...string) []string {
	p.write("password", testenv.Password)
	url, _, _ := strings.Cut(db.URL, "?")
	tool := []string{"export"}
	if options[0] == "import" {
		tool, options = options[:1], options[1:]
	}
	p.env = []string{"HADOOP_CLASSPATH=" + p.path("classes"), "TZ=UTC"}
	p.must(p.files.MkdirAll(p.path("classes")))
	return slices.Concat([]string{program}, tool, []string{"-jt", "local", "-fs", "file:///", "--bindir", "classes", "--outdir", "classes",
		"--connect", url, "--username", "logmill", "--password-file", "file://" + p.path("password"), "-m", "1"}, options)
}

// The columns of orders are in alphabetical order, which is how Sqoop sees them on MySQL 8.
const orders = `CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2), quota DOUBLE PRECISION, ready BOOLEAN, sent DATE, stamp TIMESTAMP(3) NULL);
CREATE TABLE s AS SELECT * FROM t;
INSERT INTO t (id, name) VALUES (100, 'there')`

func TestSameTablesAsRealSqoop(t *testing.T) {
	const (
		plain   = "1,heron,12.345,2.5f,true,2031-4-9,2031-04-09 07:05:03.25\n2,null,null,,null,,null\r\n3,,+.5e1,1e-3,0,2031-12-31,2031-12-31 23:59:59\n"
		updates = "100,first,1,1,t,null,null\n7,new,2,2,f,null,null\n100,last,3,3,on,null,null\n"
	)
	cases := []struct{ kinds, text, options string }{
		{"mysql postgresql", plain, "--table t"},
		{"mariadb", strings.Replace(plain, ".25", "", 1), "--table t"}, // there Sqoop's driver drops fractions of a second
		{"mysql postgresql", updates, "--table t --update-key id"},
		{"mysql", updates, "--table t --update-key id --update-mode allowinsert"},
		{"mysql", plain, "--table t --staging-table s --clear-staging-table --validate"},
		{"postgresql", "'a|^'b'|1|\\N\nnull|2|9\n\\N|3|\n", `--table t --columns name,id,price --input-fields-terminated-by | --input-optionally-enclosed-by ' --input-escaped-by ^ --input-null-string \\N --input-null-non-string \\N --batch`},
		{"mysql", "4\x01é 🦉\n", `--table t --fields-terminated-by \001`},
		{"mysql", "5,a\\tb,\\N,1,1,2031-04-09,\\N\n6,null,2,\\N,0,\\N,\\N\n", "--table t --direct"},
		{"postgresql", "5,\"a,\"\"b\",,1,t,2031-04-09,\n6,\"\",2,,f,,\n7,,,,,,\n", "--table t --direct"},
	}
	for n, c := range cases {
		for kind := range strings.FieldsSeq(c.kinds) {
			t.Run(fmt.Sprint(kind, n), func(t *testing.T) {
				p, _ := newCluster(t)
				p.write("in/part-m-00000", c.text)
				p.write("in/_SUCCESS", "junk")
				var tables [2][]string
				for i, program := range []string{"sqoop", "exporter"} {
					db := testenv.NewDB(t, kind)
					if db.Exec(orders); kind == "mysql" {
						db.SetGlobal("local_infile = 1")
					}
					said := p.run(p.tool(program, db, append(strings.Fields(c.options), "--export-dir", p.path("in"))...)...)
					p.contains(said.stderr, "Beginning export of t", "completed successfully", "Transferred ", fmt.Sprintf("Exported %d records.", strings.Count(c.text, "\n")))
					tables[i] = db.Rows("SELECT * FROM t")
				}
				p.same("the table", tables[1], tables[0])
			})
		}
	}
}

// TestFilesThatSqoopImported has real Sqoop write each format, to be exported again.
func TestFilesThatSqoopImported(t *testing.T) {
	for name, options := range map[string]string{
		"avro": "--as-avrodatafile", "parquet": "--as-parquetfile", "gzip": "-z", "bzip2": "-z --compression-codec bzip2",
		"deflate": "-z --compression-codec deflate", "snappy": "-z --compression-codec snappy",
		"lz4": "-z --compression-codec org.apache.hadoop.io.compress.Lz4Codec",
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := newCluster(t)
			db := testenv.NewDB(t, "mysql")
			db.Exec(orders + ";\nINSERT INTO t VALUES (1, 'é', -12.34, 0.1, true, '2031-04-09', '2031-04-09 07:05:03.25');\n" +
				"INSERT INTO t (id, name) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) SELECT 1000 * a.i + b.i, md5(a.i * b.i) FROM n a, n b")
			p.run(p.tool("sqoop", db, append([]string{"import", "--table", "t", "--target-dir", p.path("out")}, strings.Fields(options)...)...)...)
			p.run(p.tool("exporter", db, "--table", "s", "--export-dir", "out")...)
			p.same("the copy", db.Rows("SELECT * FROM s"), db.Rows("SELECT * FROM t"))
		})
	}
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_HDFS") // the services bring zstd and script
	p, db := newPlace(t), testenv.NewDB(t, "sqlite")
	db.Exec("CREATE TABLE t (k INT)")
	p.run("sh", "-c", "seq 300000 | zstd >rows.zst")
	export := "exporter -fs local --table t --export-dir rows.zst --connect " + db.URL
	if said := p.run("sh", "-c", export).stderr; strings.ContainsAny(said, "\r\x1b") {
		t.Errorf("a log gets %q", said)
	}
	p.contains(p.run("script", "-qefc", export, os.DevNull).stdout, "\rloading", "/300000", "\r\x1b[KExported 300000 records.")
	db.Expect("SELECT count(*), count(DISTINCT k) FROM t", "600000|300000")
}

func TestPathsAndPasswordsOnHDFS(t *testing.T) {
	p, hdfs := newCluster(t)
	db := testenv.NewDB(t, "postgresql")
	db.Exec("CREATE TABLE t (k INT)")
	url, _, _ := strings.Cut(db.URL, "?")
	dir := strings.TrimPrefix(hdfs, storage.Root(hdfs))
	p.write(hdfs+"/in/a/part-0", "1\n")
	p.write(hdfs+"/in/b/part-0", "20\n")
	p.write(hdfs+"/password", testenv.Password+"\n")
	store := "jceks://hdfs" + dir + "/store.jceks"
	for alias, secret := range map[string]string{"other": "wrong", "DB.Password": testenv.Password} {
		p.run("hadoop", "credential", "create", alias, "-value", secret, "-provider", store)
	}
	export := func(code int, generic string, options ...string) string {
		return p.exits(code, slices.Concat([]string{"exporter", "export", "-D", generic, "--connect", url, "--username", "logmill", "--table", "t"}, options)...).stderr
	}
	p.contains(export(1, "a=b", "--export-dir", dir+"/in", "--password-file", dir+"/password"), "is a directory: name its files with a glob", "Export job failed!")
	p.contains(export(1, "a=b", "--export-dir", dir+"/none*", "--password-file", dir+"/password"), "matches nothing")
	export(0, "mapreduce.input.fileinputformat.input.dir.recursive=true", "--export-dir", dir+"/in", "--password-file", dir+"/password")
	export(0, "hadoop.security.credential.provider.path="+store, "--export-dir", dir+"/in/{a,c}", "--password-alias", "db.password")
	export(0, "fs.viewfs.mounttable.own.link./in="+hdfs+"/in", "--export-dir", "viewfs://own/in/b", "--password", testenv.Password)
	p.contains(export(1, "hadoop.security.credential.provider.path="+store, "--export-dir", dir+"/in/a", "--password-alias", "other"), "authentication failed")
	db.Expect("SELECT sum(k) FROM t", "42")
}

func TestAKilledLoadResumesExactlyOnce(t *testing.T) {
	testenv.EachKind(t, testenv.Kinds, func(t *testing.T, kind string) {
		p, db, random := newPlace(t), testenv.NewDB(t, kind), rand.New(rand.NewPCG(1, 1))
		db.Exec("CREATE TABLE t (k INT)")
		p.write("in", p.run("seq", "60000").stdout)
		args := []string{"exporter", "-fs", "local", "-Dsqoop.export.statements.per.transaction=5", "--connect", db.URL, "--table", "t", "--export-dir", "in", "--load-id", "it's 1"}
		kills := 0
		for pause := 10 * time.Millisecond; ; pause += time.Duration(random.IntN(30)) * time.Millisecond {
			cmd := p.command(args...)
			p.must(cmd.Start())
			timer := time.AfterFunc(pause, func() { _ = cmd.Process.Kill() })
			err := cmd.Wait()
			if timer.Stop(); err == nil {
				break
			} else if kills++; cmd.ProcessState.Exited() {
				t.Fatal(err)
			}
		}
		if db.Expect("SELECT count(*), count(DISTINCT k) FROM t", "60000|60000"); kills == 0 {
			t.Error("it was never killed")
		}
	})
}

// ourResults gives the parser cases in which the exporter differs from Sqoop on purpose: rows, or part of an error.
// docs/sqoop.md says why.
var ourResults = map[string]string{
	"blank-line-has-no-fields": "wren\nkite", "blank-line-is-null-row": "",
	"lone-cr-ends-record": "error: but line 1 has 2", "too-many-fields": "error: --columns c0,c1",
	"doubled-quote-rejected": `9" nail|41`, "newline-in-quotes-splits": "41|upper\nlower|Oslo", "unclosed-quote-accepted": "error: never closed",
	"escape-equals-encloser-never-closes": "wren|kite|41",
	"nul-mid-field-escapes":               "wren\x00|kite|41", "nul-at-field-start-swallows-line": "41|\x00wren|kite|6",
	"custom-record-char-truncates": "41|wren\n42|kite", "custom-record-char-at-field-start": "error: but line 1 has 2", "custom-record-char-in-quotes": "wren;kite\n42",
	"hive-null-unconfigured-string": "error: --input-null-string", "hive-null-eaten-by-escape": "NULL",
	"integer-padded": "17", "decimal-padded": "1", "boolean-everything-else-false": "error: not a boolean",
	"date-short-and-rollover": "error: no such date", "time-rollover": "error: no such date or time",
	"timestamp-date-only": "2031-04-09 00:00:00", "timestamp-iso-t": "2031-04-09 07:05:03",
	"binary-unspaced-keeps-low-byte": "error: hexadecimal",
}

type parserCase struct {
	Name, Input    string
	Flags, Columns []string
	Fields         [][]*string `json:"expected_fields"`
	Error          string      `json:"expected_error"`
}

// TestParserCases replays what real Sqoop made of many inputs, if the record of that lies beside the checkout.
func TestParserCases(t *testing.T) {
	recorded, err := os.ReadFile(filepath.Join(root, "..", "shared", "reference", "sqoop-parser-cases.json"))
	if err != nil {
		t.Skip(err)
	}
	var cases []parserCase
	p, db := newPlace(t), testenv.NewDB(t, "mysql")
	p.must(json.Unmarshal(recorded, &cases))
	for _, c := range cases {
		want, ours := ourResults[c.Name]
		if !ours {
			want = c.sqoopsResult()
		}
		got := c.export(p, db, want)
		if refusal, refused := strings.CutPrefix(want, "error: "); got != want && (!refused || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, refusal)) {
			t.Errorf("%s:\n got %q\nwant %q", c.Name, got, want)
		}
	}
}

func (c parserCase) sqoopsResult() string {
	if c.Error != "" {
		return "error: " + map[string]string{"bad_option": "exporter: --input-", "encloser_expected": "not enclosed", "delimiter_expected": "not followed by a delimiter", "bad_value": "column c0"}[c.Error]
	}
	var rows []string
	for _, fields := range c.Fields {
		var cells []string
		for _, field := range fields {
			if cells = append(cells, "NULL"); field != nil {
				cells[len(cells)-1] = *field
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	// The record gives what Sqoop binds, before the database has had its say.
	return strings.NewReplacer("0.50", "0.5", ".123456789", ".123457").Replace(strings.Join(rows, "\n"))
}

// export loads the case into a table as wide as its result, and returns the rows or the error.
func (c parserCase) export(p *place, db *testenv.DB, want string) string {
	types := c.Columns
	if first, _, _ := strings.Cut(strings.ReplaceAll(want, "upper\nlower|", "|"), "\n"); types == nil {
		width := strings.Count(first, "|") + 1
		if _, ours := ourResults[c.Name]; !ours && len(c.Fields) > 0 {
			width = len(c.Fields[0])
		} else if strings.HasPrefix(want, "error: ") {
			width = 2
		}
		types = slices.Repeat([]string{"VARCHAR"}, width)
	}
	var definitions, shown []string
	for i, typ := range types {
		name := fmt.Sprint("c", i)
		sized := strings.NewReplacer("VARCHAR", "VARCHAR(99)", "VARBINARY", "VARBINARY(99)", "DECIMAL", "DECIMAL(20,5)", "TIMESTAMP", "DATETIME(6)").Replace(typ)
		show := map[string]string{
			"BOOLEAN": "IF(%s, 'true', 'false')", "VARBINARY": "LOWER(HEX(%s))", "DECIMAL": "%s + 0e0", "TIMESTAMP": "REPLACE(%s, '.000000', '')",
		}[typ]
		definitions, shown = append(definitions, name+" "+sized), append(shown, strings.ReplaceAll(cmp.Or(show, "%s"), "%s", name))
	}
	db.Exec("DROP TABLE IF EXISTS t;\nCREATE TABLE t (" + strings.Join(definitions, ", ") + ", n SERIAL INVISIBLE)")
	p.write("in", c.Input)
	said, err := p.command(slices.Concat([]string{"exporter", "export", "-fs", "local", "--connect", db.URL, "--table", "t", "--export-dir", "in"}, c.Flags)...).CombinedOutput()
	if err != nil {
		return "error: " + string(said)
	}
	return strings.Join(db.Rows("SELECT "+strings.Join(shown, ", ")+" FROM t ORDER BY n"), "\n")
}

func TestHighAvailabilityKerberosAndTokens(t *testing.T) {
	p, _ := newCluster(t)
	db := testenv.NewDB(t, "sqlite")
	db.Exec("CREATE TABLE t (k INT)")
	p.write("job.yaml", strings.NewReplacer("state/", "hdfs://secure/state", "logs/", p.path("logs")).Replace(p.exampleJob([]string{db.URL})))
	p.write("logs/a.log", awkwardLog(1, 100))
	p.write("test.sh", `
		set -e
		load() { env "$@" "$(command -v exporter)" --connect '`+db.URL+`' --table t --export-dir in; }
		hadoop fs -mkdir -p in
		echo 21 | hadoop fs -put - in/part-0
		hadoop org.apache.hadoop.hdfs.tools.DelegationTokenFetcher --renewer etl "$PWD/tokens"
		load -u HADOOP_HOME PATH=/nowhere # so that it has only its own client
		logmill run job.yaml
		load KRB5CCNAME=/nowhere HADOOP_TOKEN_FILE_LOCATION="$PWD/tokens"
		! load KRB5CCNAME=/nowhere`)
	p.run(filepath.Join(root, "scripts", "secure-hdfs"), "bash", "test.sh")
	db.Expect("SELECT sum(k) FROM t", "42")
}
