package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"logmill/internal/testenv"
)

const notesJob = `
name: notes
input: {paths: [notes.csv], format: csv, fields: {id: int, note: text}}
state: state
shards: {connect: ["%s"]}
tables:
  notes: {columns: {id: id, note: note}%s}`

// notes are records of three lines, the second of which looks like a record itself.
func notes(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "\"first\nsecond,1\nthird\",%d\n", n)
	}
	return text.String()
}

func TestARecordOfSeveralLinesIsNeverCut(t *testing.T) {
	p := newPlace(t)
	p.write("job.yaml", fmt.Sprintf(notesJob, "jdbc:sqlite:notes.db", ""))
	all := "note,id\n" + notes(0, 200_000)
	for _, end := range []int{strings.Index(all, "third"), strings.LastIndex(all, "third"), len(all)} {
		file, err := os.OpenFile(p.path("notes.csv"), os.O_WRONLY|os.O_CREATE, 0o666)
		p.must(err)
		_, err = file.WriteString(all[:end])
		p.must(cmp.Or(err, file.Close()))
		if got := p.summary(p.run("logmill", "run", "job.yaml", "--json", "--mappers", "4")); got.Rejected > 0 {
			t.Errorf("got %+v", got)
		}
	}
	if rows, whole := p.total("count(*) FROM notes"), p.total("count(DISTINCT id) FROM notes WHERE length(note) = 20"); rows != 200_000 || whole != rows {
		t.Errorf("of %d rows, %d are whole", rows, whole)
	}
}

func TestATableWithoutTransactionsNeedsConsent(t *testing.T) {
	testenv.EachKind(t, []string{"mysql", "mariadb"}, func(t *testing.T, kind string) {
		p, db := newPlace(t), testenv.NewDB(t, kind)
		db.Exec("CREATE TABLE notes (id BIGINT, note TEXT) ENGINE=MyISAM")
		p.write("notes.csv", "1,a\n")
		p.write("job.yaml", fmt.Sprintf(notesJob, db.URL, ""))
		p.contains(p.exits(1, "logmill", "run", "job.yaml").stderr, "delivery: at_least_once")
		var sent strings.Builder
		p.write("job.yaml", fmt.Sprintf(notesJob, db.Proxied(func(bytes []byte) testenv.Fate {
			sent.Write(bytes)
			return testenv.Pass
		}), ", delivery: at_least_once")+"\nkeep: 0s")
		db.SetGlobal("local_infile = 0")
		p.contains(p.exits(1, "logmill", "run", "job.yaml").stderr, "local_infile = 1")
		db.SetGlobal("local_infile = 1")
		for _, text := range []string{"1,a\n", "1,a\n2,\n", "1,a\n2,\n3,c\n", "1,a\n2,\n3,c\n"} {
			p.must(os.WriteFile(p.path("notes.csv"), []byte(text), 0o666))
			p.run("logmill", "run", "job.yaml")
		}
		p.run("exporter", "--job", "job.yaml", "--export-dir", "state/batches/000000003")
		db.Expect("SELECT * FROM notes", "1|a", "2|NULL", "3|c")
		db.Expect("SHOW TABLES", "notes")
		if text := sent.String(); strings.Count(text, "LOAD DATA") != 3 || regexp.MustCompile("INSERT|UPDATE|DELETE|CREATE|FROM `notes`").MatchString(text) {
			t.Errorf("the server was sent:\n%s", text)
		}
	})
}

// sqoopLocally runs real Sqoop in its local mode.
func (p *place) sqoopLocally(tool, rest string) {
	p.Helper()
	p.run("sh", "-c", fmt.Sprintf("rm -rf classes && mkdir classes && HADOOP_CLASSPATH=classes sqoop %s -jt local -fs file:/// -D sqoop.throwOnError=true --bindir classes --outdir classes %s", tool, rest))
}

func TestSqoopImportsAreRead(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_HDFS")
	p, db := newPlace(t), testenv.NewDB(t, "postgresql")
	p.env = []string{"TZ=UTC"}
	db.Exec(`CREATE TABLE orders (at timestamp, item text, price numeric(8,2));
INSERT INTO orders VALUES ('2026-12-01 09:00:00.5', 'a,b\c', 1.25), ('2026-12-01 09:30', 'a,b\c', 2), ('2026-12-01 10:00', NULL, NULL)`)
	for format, options := range map[string]string{"csv, escape: '\\', null: null": `--escaped-by '\'`, "avro": "--as-avrodatafile", "parquet": "--as-parquetfile"} {
		p.must(cmp.Or(os.RemoveAll(p.path("orders")), os.RemoveAll(p.path("out"))))
		p.sqoopLocally("import", fmt.Sprintf("--connect '%s' --table orders -m 1 --target-dir %s %s", db.URL, p.path("orders"), options))
		p.write("job.yaml", fmt.Sprintf(`{name: orders, input: {paths: [orders], format: %s, fields: {at: time, item: text, price: "decimal(8,2)"}},
  tables: {t: {keys: {hour: hour(at), item: item}, measures: {total: sum(price)}}}}`, format))
		p.run("logmill", "aggregate", "job.yaml", "--output", "out")
		if got := p.run("cat", "out/t/shard=0/part-r-00000").stdout; got != "2026-12-01 09:00:00\ta,b\\\\c\t3.25\n2026-12-01 10:00:00\t-\t0.00\n" {
			t.Errorf("%s gives %q", format, got)
		}
	}
}

func TestInsertAndUpdateDirectories(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_HDFS")
	const job = `
name: report
input: {format: json, fields: {k: text, n: int}}
shards: {connect: ["%s"], username: logmill, password_file: secret}
tables:
  report: {keys: {k: k}, measures: {total: sum(n), most: max(n), kinds: distinct(n)}, merge: replace, existing_keys: %s}`
	events := func(n string, keys ...string) (lines string) {
		for _, key := range keys {
			lines += fmt.Sprintf("{\"k\": %q, \"n\": %s}\n", key, n)
		}
		return lines
	}
	for loader, existing := range map[string]string{"exporter --job": "SELECT k FROM report", "sqoop": `{path: keys, escape: '\', quote: none}`, "exporter": `"SELECT k FROM report"`} {
		p, db := newPlace(t), testenv.NewDB(t, "mysql")
		url, _, _ := strings.Cut(db.URL, "?")
		p.write("secret", testenv.Password)
		p.write("keys/_SUCCESS", "")
		p.write("job.yaml", fmt.Sprintf(job, url, existing))
		p.write("first", events("1", "a\tb", `c\`, "null", `\N`, "N", "", "kept", "line\nend"))
		p.run("sh", "-c", "logmill aggregate job.yaml --input first --output out1 && exporter --job job.yaml --export-dir out1")
		if loader == "sqoop" {
			p.must(os.RemoveAll(p.path("keys")))
			p.sqoopLocally("import", fmt.Sprintf(`--connect '%s' --table report --columns k -m 1 --escaped-by '\' --target-dir %s`, db.URL, p.path("keys")))
		}
		p.write("second", events("2", "a\tb", `c\`, "null", `\N`, "", "line\nend", "\\t\t\\")+events("null", "N", "new"))
		p.run("logmill", "aggregate", "job.yaml", "--input", "second", "--output", "out2")
		p.contains(p.run("sh", "-c", "cd out2/report/shard=0 && wc -l */*").stdout, "2 insert/part-r-00000", "7 update/part-r-00000")
		lines := p.run("logmill", "sqoop-command", "job.yaml", "--export-dir", "out2").stdout
		p.contains(lines, "--update-key k --driver com.mysql.jdbc.Driver\n") // or values land in the wrong columns, on some runs
		for line := range strings.Lines(lines) {
			switch line = strings.TrimPrefix(line, "sqoop export"); loader {
			case "sqoop":
				p.sqoopLocally("export", line)
			case "exporter":
				p.run("sh", "-c", "exporter"+line)
			default:
				p.run("exporter", "--job", "job.yaml", "--export-dir", "out2")
			}
		}
		p.same(loader, db.Rows("SELECT k, total, most, kinds FROM report"), []string{
			"a\tb|2|2|1", `c\|2|2|1`, "null|2|2|1", `\N|2|2|1`, "-|2|2|1", `line\x0Aend|2|2|1`, "\\t\t\\|2|2|1", "N|0|NULL|0", "new|0|NULL|0", "kept|1|1|1",
		})
	}
}

func TestALookupOfTwentyMillionRowsFitsAContainer(t *testing.T) {
	p, _ := newCluster(t)
	p.run("sh", "-c", `seq 20000000 | awk '{print $1 ",a-name-of-some-length-" $1 % 10}' >plans.csv; seq 1 7 21000000 >ids`)
	p.write("job.yaml", `
name: large
input: {paths: [ids], format: csv, fields: {id: int}}
lookups: {plan: {path: plans.csv, fields: {id: int, name: text}, key: id, match: id}}
tables: {t: {keys: {name: plan.name}, measures: {n: count()}}}`)
	p.run("logmill", "aggregate", "job.yaml", "--output", "out", "--engine", "hadoop", "-D", "mapreduce.map.maxattempts=1")
	p.contains(p.run("cat", "out/t/shard=0/part-r-00000").stdout, "-\t142857\n", "a-name-of-some-length-0\t285714\n")
}
