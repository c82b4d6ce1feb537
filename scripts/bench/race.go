package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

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

// limit reports how many times as long as another ours takes.
func (b *bench) limit(ours, other *contender, most float64) {
	ratio := ours.median().Seconds() / other.median().Seconds()
	b.judge(ratio <= most, fmt.Sprintf("%s: %.2f× the time of %s (target %g× at most)", ours.name, ratio, other.name, most))
}

// agree keeps the first contender's result, and checks each later one against it.
func agree(first *string, got string) error {
	if *first = cmp.Or(*first, got); got != *first {
		return fmt.Errorf("its result is %s, but the first contender's was %s", got, *first)
	}
	return nil
}

// shell runs a script with arguments, and returns what it printed.
func shell(script string, args ...string) (string, error) {
	var said bytes.Buffer
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Stderr = &said
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, said.Bytes())
	}
	return strings.TrimSpace(string(printed)), nil
}
