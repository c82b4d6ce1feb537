package e2e

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"logmill/internal/testenv"
)

// A daemon is a program that runs until its test stops it.
type daemon struct {
	*exec.Cmd
	p   *place
	log string
}

func (p *place) start(args ...string) *daemon {
	p.Helper()
	log, err := os.CreateTemp(p.TempDir(), "")
	p.must(err)
	defer log.Close()
	d := &daemon{p.command(args...), p, log.Name()}
	d.Stdout, d.Stderr = log, log
	d.Cancel, d.WaitDelay = func() error { return d.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	p.must(d.Start())
	p.Cleanup(func() {
		if d.ProcessState != nil {
			return
		}
		if _ = d.Wait(); p.Failed() {
			p.Logf("%s said:\n%.5000s", args[0], d.said())
		}
	})
	return d
}

func (d *daemon) said() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

func (d *daemon) await(text string) {
	d.p.Helper()
	d.p.await(func() bool { return strings.Contains(d.said(), text) })
}

// stop sends a signal, and returns the exit code.
func (d *daemon) stop(signal syscall.Signal) int {
	_ = d.Process.Signal(signal) // it may have ended
	_ = d.Wait()
	return d.ProcessState.ExitCode()
}

// freeAddress returns a port on loopback for another program to listen on.
func (p *place) freeAddress() string {
	listener := testenv.Listen(p)
	p.must(listener.Close())
	return listener.Addr().String()
}

func (p *place) awaitPort(address string) {
	p.Helper()
	p.await(func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}
