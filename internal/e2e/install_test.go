package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"logmill/internal/testenv"
)

// clone makes a repository of the working tree, and returns a place in a clone of it.
func clone(t *testing.T) *place {
	p := newPlace(t)
	p.env = []string{"GIT_DIR=" + p.path("origin"), "GIT_WORK_TREE=" + root}
	p.run("sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm all && git tag v9.9.9")
	p.env = nil
	p.run("git", "clone", "-q", "file://"+p.path("origin"), "clone")
	p.dir = p.path("clone")
	return p
}

// runsOnBothEngines runs the main example with the programs under a prefix, away from their source.
func runsOnBothEngines(t *testing.T, prefix string) {
	var answers []string
	for _, engine := range []string{"local", "hadoop"} {
		p, logmill := newPlace(t), filepath.Join(prefix, "bin", "logmill")
		// Without the programs that the other tests use.
		_, path, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
		p.env = []string{"PATH=" + path}
		p.must(os.CopyFS(p.dir, os.DirFS(filepath.Join(prefix, "share/doc/logmill/jobs/examples"))))
		p.contains(p.run(logmill, "--version").stdout, "v9.9.9")
		p.run(logmill, "run", "pageviews.yaml", "--engine", engine)
		answers = append(answers, p.run(logmill, "query", "pageviews.yaml", "SELECT * FROM page_hourly ORDER BY 1, 2, 3, 4").stdout)
	}
	if answers[0] != answers[1] || strings.Count(answers[0], "\n") < 20 {
		t.Errorf("the engines give\n%s\nand\n%s", answers[0], answers[1])
	}
}

var fenced = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")

func TestTheREADMEFromAClone(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_HDFS")
	p, home, db := clone(t), t.TempDir(), testenv.NewDB(t, "mysql")
	db.Exec("CREATE TABLE orders (id INT, item TEXT)")
	p.write("orders/part-m-00000", "1,tea\n")
	url, _, _ := strings.Cut(db.URL, "?")
	here := strings.NewReplacer("~/", home+"/", "jdbc:mysql://db1/shop", url, "--username etl", "--username logmill", "/warehouse/", "file://"+p.dir+"/")
	p.env = []string{"PATH=" + home + "/.local/bin:" + os.Getenv("PATH")}
	p.must(os.CopyFS(p.path("logs"), os.DirFS(p.path("jobs/examples/logs"))))
	readme, err := os.ReadFile(p.path("README.md"))
	p.must(err)
	var said string
	for _, block := range fenced.FindAllStringSubmatch(string(readme), -1) {
		if block[1] == "yaml" {
			p.write("job.yaml", block[2])
			continue
		}
		for line := range strings.Lines(here.Replace(block[2])) {
			switch {
			case strings.HasPrefix(line, "make test"): // which runs this
			case strings.Contains(line, " -P "):
				// The password is typed at a terminal, once it has been asked for.
				typist := fmt.Sprintf(`{ until grep -qs 'password:' screen; do sleep 0.1; done; sleep 0.5; echo %s; } | script -qefc "$0" screen`, testenv.Password)
				said += p.run("timeout", "60", "sh", "-c", typist, line).stdout
			default:
				said += p.run("sh", "-c", line).stdout
			}
		}
	}
	p.contains(said, "sum(hits)", "Exported 1 records")
	db.Expect("SELECT * FROM orders", "1|tea")
	runsOnBothEngines(t, home+"/.local")

	p.run("make", "dist", "ARCHS="+runtime.GOARCH)
	p.run("sh", "-c", `cd dist && sha256sum --check SHA256SUMS && mkdir "$0" && tar -xzf *.tar.gz --strip-components=1 -C "$0"`, home+"/unpacked")
	p.contains(p.exits(1, "ldd", home+"/unpacked/bin/mapper").stderr, "not a dynamic executable")
	runsOnBothEngines(t, home+"/unpacked")
}

func TestShellCompletion(t *testing.T) {
	p := newPlace(t)
	for typed, want := range map[string]string{
		"logmill r": "route run", "logmill run job.yaml --re": "--rebuild --reducers", "logmill run --engine h": "hadoop", "logmill run jo": "",
		"exporter export --update": "--update-key --update-mode", "exporter --job j --pe": "--pending",
	} {
		const complete = `. "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); $(complete -p $COMP_WORDS | grep -o '_\w*'); echo -n ${COMPREPLY[*]}`
		if got := p.run("bash", "-c", complete, filepath.Join(root, "scripts/completion.bash"), typed).stdout; got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
