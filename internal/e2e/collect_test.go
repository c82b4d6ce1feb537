package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"logmill/internal/testenv"
)

// post returns the status, or 0 if there was no answer.
func post(address, key, body string) int {
	request, _ := http.NewRequest(http.MethodPost, "http://"+address, strings.NewReader(body))
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestCollectedLinesCountOnceThroughKills(t *testing.T) {
	p := newPlace(t)
	dbs, urls := newShards(t, "sqlite", 2)
	tcp, web := p.freeAddress(), p.freeAddress()
	p.write("job.yaml", p.exampleJob(urls)+fmt.Sprintf("collect: {listen: [tcp://%s, http://%s], roll: 30ms}\n", tcp, strings.TrimPrefix(web, "127.0.0.1")))
	p.run("logmill", "run", "job.yaml")
	var all strings.Builder
	var senders sync.WaitGroup
	var answered atomic.Int64
	const bodies = 50
	for sender := range uint64(3) {
		for n := range uint64(bodies) {
			all.WriteString(awkwardLog(sender*bodies+n, 100))
		}
		senders.Go(func() {
			for n := range uint64(2 * bodies) { // each is sent twice
				for seed := sender*bodies + n/2; post(web, fmt.Sprint(seed), awkwardLog(seed, 100)) != http.StatusOK && t.Context().Err() == nil; {
					time.Sleep(time.Millisecond)
				}
				answered.Add(1)
			}
		})
	}
	for kill := int64(1); kill < 10; kill++ {
		collector := p.start("logmill", "collect", "job.yaml")
		p.await(func() bool { return answered.Load() >= 30*kill })
		collector.stop(syscall.SIGKILL)
	}
	collector := p.start("logmill", "collect", "job.yaml")
	collector.await("listening on http://127.0.0.1:")
	for sender := range uint64(3) {
		lines := awkwardLog(1000+sender, 5000)
		all.WriteString(lines)
		senders.Go(func() {
			conn, err := net.Dial("tcp", tcp)
			if err == nil {
				_, err = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{strings.NewReader(lines)}, make([]byte, 777))
				err = cmp.Or(err, conn.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	if status := post(web, "0", "other lines"); status != http.StatusUnprocessableEntity || collector.stop(syscall.SIGTERM) != 0 {
		t.Errorf("a key that was used again gives %d, and the collector %v", status, collector.ProcessState)
	}
	want, counts := naive(all.String(), 2)
	if got := p.summary(p.run("logmill", "run", "job.yaml", "--json")); got.Counts != counts {
		t.Errorf("got %+v, want %+v", got, counts)
	}
	p.same("the tables", tableRows(dbs), want)
}

func TestCollectSpoolsWhileHDFSIsDown(t *testing.T) {
	p, hdfs := newCluster(t)
	var up atomic.Bool
	namenode := strings.TrimPrefix(testenv.Service(t, "LOGMILL_TEST_HDFS"), "hdfs://")
	hdfs = strings.Replace(hdfs, namenode, testenv.Proxy(t, namenode, func([]byte) testenv.Fate {
		if up.Load() {
			return testenv.Pass
		}
		return testenv.CutBefore
	}), 1)
	dbs, urls := newShards(t, "sqlite", 2)
	web := p.freeAddress()
	p.write("job.yaml", strings.Replace(p.exampleJob(urls), "[logs/]", "["+hdfs+"/logs]", 1)+"collect: {roll: 50ms}\n")
	p.write("piped", awkwardLog(0, 1000))
	p.contains(p.exits(75, "sh", "-c", "logmill collect job.yaml <piped").stderr, "the lines are safe in")
	p.exits(75, "logmill", "run", "job.yaml")
	collector, all := p.start("logmill", "collect", "job.yaml", "--listen", "http://"+web), awkwardLog(0, 1000)
	p.awaitPort(web)
	for outage := 1; outage <= 2; outage++ {
		up.Store(false)
		lines := awkwardLog(uint64(outage), 1000)
		if all += lines; post(web, "", lines) != http.StatusOK {
			t.Fatal("the lines were refused")
		}
		p.await(func() bool { return strings.Count(collector.said(), "lines wait in") == outage })
		up.Store(true)
		p.await(func() bool { return strings.Count(collector.said(), "have reached") == outage })
	}
	collector.stop(syscall.SIGTERM)
	p.run("logmill", "run", "job.yaml")
	want, _ := naive(all, 2)
	p.same("the tables", tableRows(dbs), want)
}

func TestCollectBehindApache(t *testing.T) {
	testenv.Service(t, "LOGMILL_TEST_REQUIRED")
	p := newPlace(t)
	address := p.freeAddress()
	p.write("job.yaml", p.exampleJob(fourFiles))
	p.write("httpd.conf", fmt.Sprintf(`
		ServerName www.example.com
		Listen %s
		PidFile httpd.pid
		ErrorLog /dev/stderr
		LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
		LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
		User nobody
		Group nogroup
		LogFormat "%%v:%%p %%h %%l %%u %%t \"%%r\" %%>s %%O \"%%{Referer}i\" \"%%{User-Agent}i\"" vhost_combined
		CustomLog "|%s collect %s --stdin" vhost_combined
	`, address, strings.TrimSpace(p.run("sh", "-c", "command -v logmill").stdout), p.path("job.yaml")))
	server := p.start("setsid", "/usr/sbin/apache2", "-d", p.dir, "-f", "httpd.conf", "-DFOREGROUND")
	p.awaitPort(address)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for n := range 300 {
		if n == 150 { // it starts another collector, and stops the first
			p.must(server.Process.Signal(syscall.SIGUSR1))
			p.await(func() bool { return strings.Count(server.said(), "resuming normal operations") == 2 })
		}
		response, err := client.Get(fmt.Sprintf("http://%s/page/%d", address, n%7))
		p.must(err)
		_, err = io.Copy(io.Discard, response.Body)
		p.must(cmp.Or(err, response.Body.Close()))
	}
	server.stop(syscall.SIGTERM)
	p.run("logmill", "run", "job.yaml")
	if hits, paths := p.total("sum(hits) FROM page_hourly"), p.total("count(DISTINCT path) FROM page_hourly"); hits != 300 || paths != 7 {
		t.Errorf("got %d hits of %d paths", hits, paths)
	}
}
