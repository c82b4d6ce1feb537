package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"logmill/internal/storage"
	"logmill/internal/testenv"
)

// newCluster returns a place, and a directory on HDFS.
func newCluster(t *testing.T) (*place, string) { return newPlace(t), testenv.NewHDFSDir(t) }

func (p *place) pasted(args ...string) string {
	return p.run(append([]string{"logmill", "hadoop-command", "job.yaml"}, args...)...).stdout
}

func TestHadoopEngineLoadsMySQLFromHDFS(t *testing.T) {
	p, hdfs := newCluster(t)
	dbs, urls := newShards(t, "mysql", 4)
	large, small, packed := awkwardLog(1, 60_000), awkwardLog(2, 500), awkwardLog(3, 5000)
	p.write("job.yaml", p.exampleJob(urls))
	p.write("packed", packed)
	p.write(hdfs+"/logs/large.log", large)
	p.write(hdfs+"/logs/a dir, with 100%/small.log", small)
	p.write(hdfs+"/logs/packed.gz", p.run("gzip", "-c", "packed").stdout)
	want, counts := naive(large+small+packed, 4)

	local := p.summary(p.run("logmill", "aggregate", "job.yaml", "--json", "--input", hdfs+"/logs", "--output", "local"))
	said := p.run("logmill", "aggregate", "job.yaml", "--json", "--input", hdfs+"/logs", "--output", hdfs+"/out",
		"--engine", "hadoop", "--mappers", "3", "--reducers", "3", "--verbose")
	p.contains(said.stderr, "Launched map tasks=3", "Launched reduce tasks=3", "map 100% reduce 100%", fmt.Sprint("\tlines=", counts.Lines), fmt.Sprint("\trows=", len(want)))
	if got := p.summary(said); got.Counts != counts || got.ID != local.ID {
		t.Errorf("got %+v, want %+v and the id %s", got, counts, local.ID)
	}
	p.same("the local engine", p.outputRows("local"), want)
	p.same("Hadoop", p.outputRows(hdfs+"/out"), want)
	p.same("the rejects", p.rejects(hdfs+"/out"), p.rejects("local"))

	p.run("exporter", "--job", "job.yaml", "--export-dir", hdfs+"/out", "--shard", "1")
	p.run("exporter", "--job", "job.yaml", "--export-dir", hdfs+"/out")
	p.run("exporter", "--job", "job.yaml", "--export-dir", "local") // the same input, so it changes nothing
	p.same("the tables", tableRows(dbs), want)
}

func (p *place) rejects(dir string) (lines []string) {
	files, err := p.files.Find([]string{p.path(dir + "/_rejects/part-*")}, storage.Filter{Hidden: func(string) bool { return false }})
	p.must(err)
	for _, file := range files {
		text, err := p.files.ReadFile(file.Path)
		p.must(err)
		lines = append(lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
	}
	return lines
}

func TestPastedLineSurvivesFailedReducerAttempts(t *testing.T) {
	p, hdfs := newCluster(t)
	dbs, urls := newShards(t, "mysql", 3)
	first, second := awkwardLog(1, 30_000), awkwardLog(2, 30_000)
	p.write("job.yaml", p.exampleJob(urls))
	p.write(hdfs+"/it's logs/a.log", first)
	p.write(hdfs+"/it's logs/sub/b.log", strings.ReplaceAll(second, "\n", "\r\n"))
	// Reducer 0 first loses the second half of its input; reducer 1 first writes everything and then fails.
	p.write("flaky.sh", `
		case $mapreduce_task_attempt_id in
		*_r_000000_0) cat >all; head -c $(($(wc -c <all) / 2)) all | ./logmill-task-reducer "$@"; exit 1 ;;
		*_r_000001_0) ./logmill-task-reducer "$@"; exit 1 ;;
		esac
		exec ./logmill-task-reducer "$@"`)
	line := p.pasted("--input", hdfs+"/it's logs", "--output", hdfs+"/out", "--reducers", "2")
	line = strings.NewReplacer("-reducer 'logmill-task-reducer", "-reducer '/bin/sh flaky.sh", "-files '", "-files 'flaky.sh,").Replace(line)
	want, counts := naive(first+second, 3)
	p.contains(p.run("sh", "-c", line).stderr, "Launched map tasks=2", "Failed reduce tasks=2", fmt.Sprint("\trejected=", counts.Rejected))
	p.same("the output", p.outputRows(hdfs+"/out"), want)
	if shipped, err := os.ReadFile(p.path("job.tasks.yaml")); err != nil || strings.Contains(string(shipped), testenv.Password) || !strings.Contains(line, "job.tasks.yaml") {
		t.Errorf("the tasks got %s (%v)", shipped, err)
	}
	for range 2 {
		p.run("exporter", "--job", "job.yaml", "--export-dir", hdfs+"/out")
	}
	p.same("the tables", tableRows(dbs), want)
	p.must(p.files.RemoveAll(hdfs + "/out/_meta/reduce-00001.json"))
	p.contains(p.exits(1, "exporter", "--job", "job.yaml", "--export-dir", hdfs+"/out").stderr, "1 reducers out of 2")
}

func TestRunOnHadoopStagesAGrowingLocalFile(t *testing.T) {
	p, hdfs := newCluster(t)
	dbs, urls := newShards(t, "sqlite", 2)
	first, second, packed := awkwardLog(1, 3000), awkwardLog(2, 30_000), awkwardLog(3, 1000)
	p.write("job.yaml", strings.Replace(p.exampleJob(urls), "state/", hdfs+"/state", 1))
	p.write("logs/access.log", first)
	p.run("logmill", "run", "job.yaml")
	p.write("more", second+"half a li")
	p.write("packed", packed)
	p.write("logs/wrong.log", "junk\n")
	p.run("sh", "-c", "cat more >>logs/access.log; gzip <packed >logs/old.gz")
	said := p.exits(1, "logmill", "run", "job.yaml", "--json", "--engine", "hadoop", "--mappers", "2")
	p.contains(said.stderr, "wrong.log is held")
	if got := p.summary(said); got.Lines != 31_000 {
		t.Errorf("got %+v", got)
	}
	want, _ := naive(first+second+packed, 2)
	p.same("the tables", tableRows(dbs), want)
	if left, _ := p.files.ReadDir(storage.Join(storage.Root(hdfs), "user", storage.User(), ".logmill")); len(left) > 0 {
		t.Errorf("%d directories were left on HDFS", len(left))
	}
}

func TestATasksOwnErrorIsShown(t *testing.T) {
	p, _ := newCluster(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/a.log", strings.Repeat(`v:80 h - - [03/Mar/2025:10:00:01 +0000] "GET / HTTP/1.1" 200 9223372036854775807 "-" "-"`+"\n", 2))
	// After a failure, the client asks for a history server, which this cluster lacks.
	said := p.exits(1, "logmill", "aggregate", "job.yaml", "--output", "out", "--engine", "hadoop", "-D", "ipc.client.connect.max.retries=0")
	p.contains(said.stderr, "_m_000000_0: page_hourly.bytes: the sum does not fit")
}

func TestInterruptEndsTheHadoopJob(t *testing.T) {
	p, _ := newCluster(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/a.log", awkwardLog(1, 10))
	cmd := p.command("logmill", "aggregate", "job.yaml", "--output", "out", "--engine", "hadoop")
	said, err := cmd.StderrPipe()
	p.must(err)
	p.must(cmd.Start())
	var id string
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if started, ok := strings.CutPrefix(lines.Text(), "Hadoop is running job_"); ok {
			id = started
			p.must(cmd.Process.Signal(syscall.SIGINT))
		}
	}
	if cmd.Wait() == nil {
		t.Error("it exited 0")
	}
	p.contains(p.run("hadoop", "org.apache.hadoop.yarn.client.cli.ApplicationCLI", "application", "-status", "application_"+id).stdout, "Final-State : KILLED")
}

func TestTasksFitTheirContainers(t *testing.T) {
	p, hdfs := newCluster(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	// These keys alone would fill 1 GiB. YARN kills a container that outgrows it, and no attempt is repeated.
	const keys = 4_500_000
	seq := exec.Command("seq", "-f", `v:80 h - - [03/Mar/2025:10:00:01 +0000] "GET /%0240.0f HTTP/1.1" 200 1 "-" "-"`, fmt.Sprint(keys))
	file, err := p.files.Create(hdfs + "/keys.log")
	p.must(err)
	seq.Stdout = file
	p.must(seq.Run())
	p.must(file.Close())
	for reducers, together := range map[string]string{"1": "true", "2": "false"} {
		said := p.run("logmill", "aggregate", "job.yaml", "--json", "--verbose", "--input", hdfs+"/keys.log", "--output", hdfs+"/out"+reducers, "--engine", "hadoop",
			"--reducers", reducers, "-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.reduce.maxattempts=1", "-D", "mapreduce.am.max-attempts=1")
		if got := p.summary(said); got.Rows != keys {
			t.Errorf("got %+v", got)
		}
		p.contains(said.stderr, "running in uber mode : "+together)
		t.Log(regexp.MustCompile(`Peak \w+ Physical memory.*`).FindAllString(said.stderr, -1))
	}
}

func TestOutputWhereOnlyJavaCanWrite(t *testing.T) {
	for name, setUp := range map[string]func(p *place, dir string) (out string){
		"erasure coding": func(p *place, dir string) string {
			p.run("hadoop", "org.apache.hadoop.hdfs.tools.ECAdmin", "-setPolicy", "-path", dir, "-policy", "XOR-2-1-1024k")
			return dir
		},
		"encryption zone": func(p *place, dir string) string {
			p.run("hadoop", "org.apache.hadoop.hdfs.tools.CryptoAdmin", "-createZone", "-keyName", "zone", "-path", dir)
			return dir
		},
		"another file system": func(_ *place, dir string) string {
			return "viewfs://test/mount" + strings.TrimPrefix(dir, storage.Root(dir)+"/test")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, hdfs := newCluster(t)
			dbs, urls := newShards(t, "sqlite", 1)
			dir, log := setUp(p, hdfs), awkwardLog(1, 2000)
			p.write("job.yaml", p.exampleJob(urls))
			p.write(dir+"/in/a.log", log)
			p.run("sh", "-c", p.pasted("--input", dir+"/in", "--output", dir+"/out"))
			p.run("exporter", "--job", "job.yaml", "--export-dir", dir+"/out")
			want, _ := naive(log, 1)
			p.same("the tables", tableRows(dbs), want)
		})
	}
}

func TestHadoopsLocalMode(t *testing.T) {
	p, _ := newCluster(t)
	log := awkwardLog(1, 2000)
	p.write("conf/core-site.xml", "<configuration/>")
	p.env = []string{"HADOOP_CONF_DIR=" + p.path("conf")}
	p.write("a job, #1/job.yaml", p.exampleJob(fourFiles))
	p.write("a job, #1/logs/a.log", log)
	p.run("logmill", "aggregate", "a job, #1/job.yaml", "--output", "engine", "--engine", "hadoop", "--reducers", "2")
	want, _ := naive(log, 4)
	p.same("the engine", p.outputRows("engine"), want)
	p.write("logs/a.log", log)
	p.contains(p.exits(1, "logmill", "hadoop-command", "a job, #1/job.yaml", "--output", "pasted").stderr, "cannot be sent to Hadoop")
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.run("sh", "-c", p.pasted("--output", "pasted", "--reducers", "40"))
	p.same("the pasted line", p.outputRows("pasted"), want)
}
