// Package streaming runs the map and reduce loops as Hadoop Streaming tasks.
package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"logmill/internal/jobspec"
	"logmill/internal/lookup"
	"logmill/internal/storage"
	"logmill/partitioner"
)

// Job properties through which the Hadoop engine steers its tasks.
const (
	// InputProperty is "ranges" if each line of a mapper's input lists byte ranges to read.
	InputProperty = "logmill.input"
	// ErrorsProperty names a directory in which a failing attempt leaves its error.
	ErrorsProperty = "logmill.errors"
	// WindowsProperty gives, as JSON, the times of the events that each table takes.
	WindowsProperty = "logmill.windows"
	// CoresProperty is Hadoop's own, for the cores of a mapper's container.
	CoresProperty = "mapreduce.map.cpu.vcores"
	// MemoryProperty is the MiB that a task may use beside its JVM.
	MemoryProperty = "logmill.task.memory.mb"
)

// DefaultMemory is in MiB, and fits a container of 1 GiB beside the JVM's heap and a `hadoop fs`.
const DefaultMemory = 256

// SnapshotName is what the snapshot of a job's ith lookup is called in a task's working directory.
func SnapshotName(i int) string { return fmt.Sprint("logmill-task-lookup-", i) }

// property returns a job property, as Streaming exports it.
func property(name string) string { return os.Getenv(strings.ReplaceAll(name, ".", "_")) }

// Pipes are a task's standard streams.
type Pipes struct {
	In       io.Reader
	Out, Err io.Writer
}

// An Attempt is one run of a task.
type Attempt struct {
	Pipes
	job   *jobspec.Job
	files *storage.FS
	// tree is where files go that Hadoop keeps only if the attempt succeeds. It is nil outside Hadoop.
	tree           *storage.Tree
	task, reducers int
	memory         int
	lookups        lookup.Tables
	work           atomic.Int64
}

// A Task is Map or Reduce.
type Task func(*Attempt, context.Context) error

// Run runs a task of the job in a file.
func Run(ctx context.Context, task Task, jobFile string, pipes Pipes) error {
	a := &Attempt{Pipes: pipes, files: storage.New(ctx)}
	err := a.run(ctx, task, jobFile)
	// Hadoop tells the submitter only the exit status.
	if dir := property(ErrorsProperty); err != nil && dir != "" {
		err = errors.Join(err, a.files.WriteFile(storage.Join(dir, property("mapreduce.task.attempt.id")), []byte(err.Error())))
	}
	return err
}

func (a *Attempt) run(ctx context.Context, task Task, jobFile string) (err error) {
	if a.job, err = jobspec.Load(jobFile); err != nil {
		return err
	}
	if err := cmp.Or(
		intProperty("mapreduce.job.reduces", &a.reducers, 1, 1, partitioner.MaxReducers),
		intProperty("mapreduce.task.partition", &a.task, 0, 0, 1<<30),
		intProperty(MemoryProperty, &a.memory, DefaultMemory, 16, 1<<20),
	); err != nil {
		return err
	}
	a.memory <<= 20
	debug.SetMemoryLimit(int64(a.memory))
	if dir := property("mapreduce.task.output.dir"); dir != "" {
		if !strings.Contains(dir, "/_temporary/") {
			return fmt.Errorf("%s is not an attempt's own directory, so a failed attempt would leave rows behind: use Hadoop's FileOutputCommitter", dir)
		}
		if a.tree, err = a.files.NewTree(dir); err != nil {
			return err
		}
		defer a.tree.Close()
	}
	var snapshots []string
	for i := range a.job.Lookups {
		snapshots = append(snapshots, SnapshotName(i))
	}
	if a.lookups, err = lookup.OpenAll(snapshots, int64(a.memory/4)); err != nil {
		return fmt.Errorf("%w: a task gets its lookups from the line that `logmill hadoop-command` prints", err)
	}
	defer a.lookups.Close()
	defer a.keepAlive()()
	if err := task(a, ctx); err != nil || a.tree == nil {
		return err
	}
	return a.tree.Flush()
}

func intProperty(name string, into *int, otherwise, least, most int) (err error) {
	*into, err = strconv.Atoi(cmp.Or(property(name), strconv.Itoa(otherwise)))
	if err != nil || *into < least || *into > most {
		return fmt.Errorf("%s is %q: set it to a number from %d to %d", name, property(name), least, most)
	}
	return nil
}

// keepAlive reports progress while there is any. Hadoop sees none of what is read or written beside the pipes.
func (a *Attempt) keepAlive() (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(5 * time.Second)
		defer ticker.Stop()
		for last := int64(0); ; {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if work := a.work.Load(); work != last {
				a.status("working: %d read", work)
				last = work
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func (a *Attempt) status(format string, args ...any) {
	_, _ = fmt.Fprintf(a.Err, "reporter:status:"+format+"\n", args...)
}

func (a *Attempt) count(name string, n int64) {
	_, _ = fmt.Fprintf(a.Err, "reporter:counter:logmill,%s,%d\n", name, n)
}
