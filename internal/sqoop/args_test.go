package sqoop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/dialect"
	"logmill/internal/load"
	"logmill/internal/rowfile"
)

const required = "--connect jdbc:mysql://h/d --table t --export-dir in "

func planOf(line string) (*Args, *load.Export, error) {
	a, err := Parse(strings.Fields(line))
	if err != nil {
		return nil, nil, err
	}
	e, err := a.plan()
	return a, e, err
}

func TestSpellings(t *testing.T) {
	a, e, err := planOf(`export -Da=1 -D b=x=y -fs nn:8020 -jt local -libjars a.jar -Dsqoop.export.statements.per.transaction=3 ` +
		`-connect jdbc:postgresql://h/d --table="t" --table u --export-dir=in -m8 --password -x --update-key a,b --update-mode allowinsert ` +
		`--batch --outdir gen --connection-manager org.apache.sqoop.manager.PostgresqlManager --fields-terminated-by | --input-escaped-by \0x5c ` +
		`--input-null-string \\N --input-null-non-string \u0041\101 -- --unknown --schema s`)
	if err != nil {
		t.Fatal(err)
	}
	if a.Properties["b"] != "x=y" || a.Properties["fs.defaultFS"] != "hdfs://nn:8020" || a.Get("password") != "-x" ||
		e.Table != "t" || e.Schema != "s" || e.Writers != 8 || e.Mode != dialect.Upsert || e.CommitEvery != 300 ||
		e.Input.Text != (rowfile.TextFormat{Field: "|", Escape: `\`, NullsChosen: true}) || e.TextNulls[0] != `\N` || e.OtherNulls[0] != "AA" {
		t.Errorf("got %+v\n%+v\n%+v", a, e, e.Input)
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"import --table t":                                  "only export is provided",
		"--table t --export-dir in":                         "--connect is missing",
		required + "--call p":                               "cannot be used together",
		required + "--update-key k --staging-table s":       "cannot be used together",
		required + "--staging-table T":                      "the target itself",
		required + "--clear-staging-table":                  "needs --staging-table",
		required + "--max-errors 5":                         "needs --reject-file",
		required + "--update-key k --update-mode UPSERT":    "use updateonly or allowinsert",
		required + "--hcatalog-table h":                     "export the table's directory",
		required + "--jar-file r.jar":                       "no Java runs here",
		required + "--validator com.example.Mine":           "no Java runs here",
		required + "--colums a":                             `Unrecognized argument: --colums: did you mean "--columns"?`,
		required + "-Dx=y":                                  "put Hadoop's options first",
		required + "--columns --batch":                      "Missing argument for option: columns",
		required + "-m many":                                "takes a whole number",
		required + "--map-column-java a=Strng":              `did you mean "String"?`,
		required + `--input-fields-terminated-by \x01`:      `\001`,
		required + `--input-null-string \N`:                 "double the backslash",
		required + "--password my hunter2":                  "(not shown)",
		required + "--pasword=hunter2":                      "Unrecognized argument: --pasword",
		required + "jdbc:mysql://u:hunter2@h/d":             "(not shown)",
		required + "--password hunter2 --password-file pwd": "cannot be used together",
	} {
		if _, _, err := planOf(line); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v, want %s", line, err, want)
		}
	}
}

func TestOptionsFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "options")
	if err := os.WriteFile(name, []byte("\uFEFFexport\r\n# a comment\r\n\r\n  --connect  \r\njdbc:mysql://h\\\r\n  /d\r\n--columns\r\n'a, b'\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	a, e, err := planOf("--options-file " + name + " --table t --export-dir in")
	if err != nil || a.Get("connect") != "jdbc:mysql://h/d" || !slices.Equal(e.Columns, []string{"a", "b"}) {
		t.Errorf("got %+v, %v", a, err)
	}
	for text, want := range map[string][]string{`x = "y"`: {`x = "y"`}, `"\t"`: {`\t`}, `''`: {""}, `"`: nil, `"a`: nil, `a"`: nil, "'a\\\nb'": nil, `a\`: nil} {
		if got, err := readOptionsFile(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
