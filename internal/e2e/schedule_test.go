package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"logmill/internal/testenv"
)

func TestTheOozieApplicationRunsUnedited(t *testing.T) {
	p, hdfs := newCluster(t)
	dbs, urls := newShards(t, "mysql", 3)
	job := strings.NewReplacer("state/", hdfs+"/state", "[logs/]", "["+hdfs+"/logs]").Replace(p.exampleJob(urls))
	p.write("job.yaml", job)
	p.contains(p.exits(1, "logmill", "oozie", "job.yaml", "app").stderr, "password_file")
	p.write("job.yaml", strings.NewReplacer("user=logmill&password="+testenv.Password, "",
		"  key: site", "  username: logmill\n  password_file: "+hdfs+"/secret\n  key: site").Replace(job))
	p.write(hdfs+"/secret", testenv.Password)
	log := awkwardLog(1, 5000)
	p.write(hdfs+"/logs/a.log", log)
	p.run("logmill", "oozie", "job.yaml", "app")
	oozie, now := filepath.Join(root, "scripts", "oozie"), time.Now().UTC()
	said := p.run(oozie, "run", ".", "app/coordinator.xml", now.Format("start=2006-01-02T15:04Z"), now.Add(time.Minute).Format("end=2006-01-02T15:04Z"))
	p.contains(said.stdout, "load-0 OK load-2", "load-1 OK loaded", "load-2 OK loaded", "SUCCEEDED")
	want, _ := naive(log, 3)
	p.same("the tables", tableRows(dbs), want)

	// With only a held file, there is nothing to load, and the workflow says that something is wrong.
	p.write(hdfs+"/logs/junk.log", "junk\n")
	p.run("logmill", "oozie", "job.yaml", "app", "--engine", "local")
	p.contains(p.exits(1, oozie, "run", ".", "app/workflow.xml").stdout, "anything-to-load OK check", "Some input was not read")
}

func TestAJobStartedFromOozieCarriesItsTag(t *testing.T) {
	p := newPlace(t)
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("logs/a.log", awkwardLog(1, 10))
	p.write("action.xml", "<configuration><property><name>oozie.child.mapreduce.job.tags</name><value>oozie-1f</value></property></configuration>")
	p.write("bin/hadoop", "#!/bin/sh\necho \"error: $*\"; exit 1")
	p.must(os.Chmod(p.path("bin/hadoop"), 0o777))
	p.env = []string{"PATH=" + p.path("bin") + ":" + os.Getenv("PATH"), "HADOOP_CONF_DIR=" + p.dir, "HADOOP_HOME=", "HADOOP_STREAMING_JAR=jar",
		"OOZIE_ACTION_CONF_XML=action.xml", "HADOOP_TOKEN_FILE_LOCATION=/tokens"}
	p.contains(p.exits(1, "logmill", "run", "job.yaml", "--engine", "hadoop").stderr, "-D mapreduce.job.tags=oozie-1f", "-D mapreduce.job.credentials.binary=/tokens")
}

func TestEachShardIsLoadedOverSSH(t *testing.T) {
	p, hdfs := newCluster(t)
	address := p.freeAddress()
	p.run("sh", "-c", "mkdir -p /run/sshd; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
	p.write("sshd.conf", fmt.Sprintf("ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nPidFile none\nPasswordAuthentication no\nUsePAM yes\n",
		address, p.path("host"), p.path("user.pub")))
	p.start("/usr/sbin/sshd", "-D", "-e", "-f", p.path("sshd.conf")).await("Server listening")
	p.write("ssh.conf", fmt.Sprintf("Host down\nPort %s\nHost *\nHostName 127.0.0.1\nPort %s\nIdentityFile %s\nStrictHostKeyChecking accept-new\nUserKnownHostsFile %s\nBatchMode yes\n",
		p.freeAddress()[len("127.0.0.1:"):], address[len("127.0.0.1:"):], p.path("user"), p.path("known")))
	// This exporter first notes which shards' files it was given.
	p.write("exporter", fmt.Sprintf("#!/bin/sh\necho \"$4:\" $(ls \"$6/page_hourly\") >>%s\nexec %s \"$@\"", p.path("given"), p.run("sh", "-c", "printf %s $(command -v exporter)").stdout))
	p.must(os.Chmod(p.path("exporter"), 0o777))
	p.env = []string{"LOGMILL_SSH=ssh -F " + p.path("ssh.conf"), "LOGMILL_EXPORTER=" + p.path("exporter")}
	script := filepath.Join(root, "scripts", "load-over-ssh")
	for i, state := range []string{"it's $state", hdfs + "/state"} {
		dbs, urls := newShards(t, "mariadb", 2)
		job := fmt.Sprintf("it's job %d.yaml", i)
		p.write(job, strings.Replace(p.exampleJob(urls), "state/", `"`+state+`"`, 1))
		p.must(os.RemoveAll(p.path("logs")))
		p.write("logs/a.log", awkwardLog(1, 2000))
		p.contains(p.exits(75, script, job, "up", "down").stderr, "shard 1 on down did not get")
		p.write("logs/b.log", awkwardLog(2, 2000))
		p.run(script, job, "up", "up", "--", "--mappers", "1")
		want, _ := naive(awkwardLog(1, 2000)+awkwardLog(2, 2000), 2)
		p.same(state, tableRows(dbs), want)
	}
	given, err := os.ReadFile(p.path("given"))
	p.must(err)
	if !regexp.MustCompile(`^(0: shard=0\n|1: shard=1\n){4}(\d:\n){4}$`).Match(given) {
		t.Errorf("the hosts were given:\n%s", given)
	}
}
