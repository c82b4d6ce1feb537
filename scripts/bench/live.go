package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"logmill/internal/loggen"
)

// liveJob ends with a small table, whose sum says how many lines have got through all of them.
const liveJob = `
name: live
input: {paths: [logs], format: vhost_combined}
state: state
collect: {listen: ["tcp://%s"]}
shards: {connect: ["%s"]}
tables:
  %s
  totals: {keys: {site: vhost}, measures: {hits: count()}}
`

const livePages = "pages: {keys: {hour: hour(time), site: vhost, path: path, status: status}, measures: {hits: count(), bytes: sum(bytes)}}"

func benchLive(t *target) error {
	if err := t.sustain("Aggregate tables", livePages, "SUM(hits) FROM pages", 500_000); err != nil {
		return err
	}
	lags, err := t.stream("Aggregate tables", livePages, "SUM(hits) FROM pages", 50_000)
	if err == nil {
		p99 := slices.Sorted(slices.Values(lags))[len(lags)*99/100]
		t.judge(p99 <= 5*time.Second, fmt.Sprintf("99%% of lines were visible within %.1f s (target 5)", p99.Seconds()))
	}
	return err
}

func benchRaw(t *target) error {
	const events = "events: {columns: {at: time, site: vhost, client: client, path: path, status: status, bytes: bytes}}"
	return t.sustain("A raw table", events, "COUNT(*) FROM events", 200_000)
}

// sustain holds that a rate is kept up if the last lines wait no longer than the early ones did, give or take a round.
func (t *target) sustain(title, table, total string, rate int) error {
	lags, err := t.stream(title, table, total, rate)
	if err == nil {
		early, late := slices.Max(lags[:len(lags)/3]), slices.Max(lags[len(lags)*2/3:])
		t.judge(late <= early+2*time.Second, fmt.Sprintf("the longest wait was %.1f s in the first third and %.1f s in the last (target: no growth)", early.Seconds(), late.Seconds()))
	}
	return err
}

// stream sends lines through `collect` and `run --every 1s`, a hundredth of a second's worth at a time.
// It returns how long after it was due each of those parcels could be seen in SQL.
func (t *target) stream(title, table, total string, rate int) (lags []time.Duration, err error) {
	const length, step = 45 * time.Second, 10 * time.Millisecond
	fmt.Printf("\n%s in %s, fed %d events a second for %v\n", title, t.kind, rate, length)
	perParcel, parcels := rate/int(time.Second/step), int(length/step)
	conn, stop, err := t.startChain(table)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, stop()) }()
	lines, sent := makeParcels(perParcel), make(chan error, 1)
	began := time.Now()
	go func() {
		var err error
		for i := 0; i < parcels && err == nil; i++ {
			time.Sleep(time.Until(began.Add(time.Duration(i) * step)))
			_, err = conn.Write(lines[i%len(lines)])
		}
		sent <- cmp.Or(err, conn.Close())
	}()
	for ; len(lags) < parcels; time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 5*length {
			return nil, fmt.Errorf("only %d lines got through", len(lags)*perParcel)
		}
		for visible := t.number("SUM(hits) FROM totals") / perParcel; len(lags) < visible; {
			lags = append(lags, time.Since(began)-time.Duration(len(lags))*step)
		}
	}
	if got := t.number(total); got != parcels*perParcel {
		return nil, fmt.Errorf("%d lines were sent, but the table holds %d", parcels*perParcel, got)
	}
	return lags, <-sent
}

// number is 0 until the table exists.
func (t *target) number(selection string) (n int) {
	if answer, err := t.Query(context.Background(), "SELECT "+selection); err == nil {
		n, _ = strconv.Atoi(answer.Rows[0][0].Text)
	}
	return n
}

func makeParcels(lines int) (parcels [][]byte) {
	var log bytes.Buffer
	_ = loggen.Write(&log, loggen.Config{Seed: 1, Lines: 2_000_000, Sites: 30, Paths: 7500, Start: time.Now(), Span: time.Minute})
	start, end, n := 0, 0, 0
	for line := range bytes.Lines(log.Bytes()) {
		if end, n = end+len(line), n+1; n%lines == 0 {
			parcels, start = append(parcels, log.Bytes()[start:end]), end
		}
	}
	return parcels
}

func (t *target) startChain(table string) (conn net.Conn, stop func() error, err error) {
	const address = "127.0.0.1:18100"
	dir := filepath.Join(t.dir, "live")
	job := filepath.Join(dir, "job.yaml")
	if err := cmp.Or(t.run("DROP TABLE IF EXISTS pages, events, totals, logmill_ledger"), os.Mkdir(dir, 0o777),
		os.WriteFile(job, fmt.Appendf(nil, liveJob, address, t.url+"&sslMode=DISABLED", table), 0o600)); err != nil {
		return nil, nil, err
	}
	chain := []*exec.Cmd{exec.Command("bin/logmill", "collect", job), exec.Command("bin/logmill", "run", job, "--every", "1s")}
	stop = func() (err error) {
		for _, cmd := range chain {
			if cmd.Process != nil {
				err = errors.Join(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
			}
		}
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err = cmp.Or(chain[0].Start(), chain[1].Start()); err == nil {
		time.Sleep(time.Second)
		conn, err = net.Dial("tcp", address)
	}
	if err != nil {
		return nil, nil, errors.Join(err, stop())
	}
	return conn, stop, nil
}

// benchIdle times a run that finds nothing new.
func benchIdle(b *bench) error {
	dir := filepath.Join(b.dir, "idle")
	job := filepath.Join(dir, "job.yaml")
	if err := cmp.Or(writeSmallFiles(filepath.Join(dir, "logs"), 100_000, 1),
		os.WriteFile(job, fmt.Appendf(nil, liveJob, ":0", "jdbc:sqlite:stats.db", livePages), 0o666)); err != nil {
		return err
	}
	first, idle := &contender{name: "the run that reads them", command: []string{"bin/logmill", "run", job}}, &contender{name: "a run that finds nothing new"}
	idle.command = first.command
	if err := race("100,000 files of one line", 1, first); err != nil {
		return err
	}
	if err := race("The same files again", 5, idle); err != nil {
		return err
	}
	b.judge(idle.median() < 2*time.Second, fmt.Sprintf("it took %.2f s (target 2)", idle.median().Seconds()))
	return os.RemoveAll(dir)
}

// writeSmallFiles deals a log out into files, a thousand to a directory.
func writeSmallFiles(dir string, files, lines int) error {
	var log bytes.Buffer
	err := loggen.Write(&log, loggen.Config{Seed: 1, Lines: files * lines, Sites: 8, Paths: 142, Start: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), Span: 24 * time.Hour})
	n := 0
	for file := range slices.Chunk(slices.Collect(bytes.Lines(log.Bytes())), lines) {
		name := filepath.Join(dir, fmt.Sprint(n/1000), fmt.Sprintf("web%d.log", n))
		if n++; err == nil {
			err = cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, bytes.Join(file, nil), 0o666))
		}
	}
	return err
}
