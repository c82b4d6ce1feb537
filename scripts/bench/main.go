// Command bench times logmill beside its peers, as whole processes, and checks that they give the same rows.
// Its arguments choose benchmarks by name. It exits 1 if a target is missed.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

var benchmarks = []struct {
	name string
	run  func(*bench) error
}{
	{"aggregate", benchAggregate},
	{"traffic", benchExample("traffic", 1)},
	{"visitors", benchExample("visitors", 2)},
	{"latency", benchExample("latency", 1)},
	{"events", benchExample("events", 2)},
	{"billing", benchExample("billing", 2)},
	{"insert", onTargets(benchInsert, "mysql", "mariadb", "postgresql")},
	{"upsert", onTargets(benchUpsert, "mysql", "mariadb")},
	{"small", onTargets(benchSmall, "mysql", "mariadb")},
	{"memory", onTargets(benchMemory, "mariadb")},
	{"live", onTargets(benchLive, "mariadb")},
	{"raw", onTargets(benchRaw, "mariadb")},
	{"idle", benchIdle},
	{"vendors", benchVendors},
}

// benchVendors runs the client side of SQL Server and Oracle, whose stand-ins only a test can reach.
func benchVendors(*bench) error {
	cmd := exec.Command("go", "test", "-run=^$", "-bench=ClientSide", "-benchtime=3x", "./internal/dialect/conformance")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

type bench struct {
	dir    string
	missed []error
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) (err error) {
	b := &bench{}
	if b.dir, err = os.MkdirTemp("", "logmill-bench-"); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(b.dir)) }()
	ran := 0
	for _, benchmark := range benchmarks {
		if len(names) == 0 || slices.Contains(names, benchmark.name) {
			ran++
			if err := benchmark.run(b); err != nil {
				return fmt.Errorf("%s: %w", benchmark.name, err)
			}
		}
	}
	if ran < len(names) {
		return fmt.Errorf("not all of %q are benchmarks", names)
	}
	return errors.Join(b.missed...)
}

// A contender is one way to do a job.
type contender struct {
	name    string
	command []string
	dir     string
	// once is for a slow one, which runs only in the middle round.
	once bool
	// before and after are not timed.
	before, after func() error

	times  []time.Duration
	memory int64 // the peak resident size of any run, in bytes
}

func (c *contender) median() time.Duration {
	return slices.Sorted(slices.Values(c.times))[len(c.times)/2]
}

// race runs the contenders in turn, round after round, so that noise falls on them alike.
func race(title string, rounds int, contenders ...*contender) error {
	fmt.Printf("\n%s\n", title)
	for round := range rounds {
		for _, c := range contenders {
			if c.once && round != rounds/2 {
				continue
			}
			if err := c.runOnce(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	for _, c := range contenders {
		fmt.Printf("  %-44s %8.3f s %6d MiB   median of %d\n", c.name, c.median().Seconds(), c.memory>>20, len(c.times))
	}
	return nil
}

func (c *contender) runOnce() error {
	if c.before != nil {
		if err := c.before(); err != nil {
			return err
		}
	}
	var said bytes.Buffer
	// A child's peak size starts from its parent's, so a small parent measures it.
	cmd := exec.Command("/usr/bin/time", append([]string{"--format", "\n%M"}, c.command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, &said, &said
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w\n%s", err, said.Bytes()[max(0, said.Len()-4000):])
	}
	c.times = append(c.times, time.Since(began))
	lines := strings.Fields(said.String())
	kib, _ := strconv.ParseInt(lines[len(lines)-1], 10, 64)
	c.memory = max(c.memory, kib<<10)
	if c.after != nil {
		return c.after()
	}
	return nil
}

// compare reports how many times as fast as a peer ours is.
func (b *bench) compare(ours, peer *contender, target float64) {
	ratio := peer.median().Seconds() / ours.median().Seconds()
	b.judge(ratio >= target, fmt.Sprintf("%.2f× as fast as %s (target %g×)", ratio, peer.name, target))
}

func (b *bench) judge(met bool, finding string) {
	if !met {
		finding = "MISSED: " + finding
		b.missed = append(b.missed, errors.New(finding))
	}
	fmt.Println("  " + finding)
}
