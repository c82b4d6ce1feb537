package command

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"logmill/internal/console"
	"logmill/internal/runner"
	"logmill/internal/suggest"
	"logmill/partitioner"
)

// EngineOptions choose and tune an engine. Numbers left at 0 are chosen by it.
type EngineOptions struct {
	Name              string
	Memory            string
	Mappers, Reducers int
	// Properties, each name=value, are for Hadoop.
	Properties []string
}

// DefaultMemory is the local engine's limit.
const DefaultMemory = "1GiB"

func (o EngineOptions) check() error {
	if o.Mappers < 0 || o.Reducers < 0 || o.Reducers > partitioner.MaxReducers {
		return fmt.Errorf("--mappers and --reducers take a number from 1 to %d", partitioner.MaxReducers)
	}
	if engines := []string{"local", "hadoop"}; o.Name != "" && !slices.Contains(engines, o.Name) {
		return fmt.Errorf("unknown engine %q: %s", o.Name, suggest.Among(o.Name, engines))
	}
	if slices.ContainsFunc(o.Properties, func(p string) bool { return !strings.Contains(p, "=") }) {
		return errors.New("-D takes a Hadoop property: write -D name=value")
	}
	return nil
}

// withEngine runs work with the engine, showing its progress.
func (o EngineOptions) withEngine(work func(runner.Engine) error) error {
	if err := o.check(); err != nil {
		return err
	}
	if o.Name == "hadoop" {
		return work(runner.Hadoop{Mappers: o.Mappers, Reducers: o.Reducers, Properties: o.Properties})
	}
	const least = 16 << 20
	memory, err := humanize.ParseBytes(o.Memory)
	if err != nil || memory < least || memory > 1<<50 {
		return fmt.Errorf("--memory %s: write a size of at least 16MiB, such as 512MiB or 4GiB", o.Memory)
	}
	// Nearly all of the heap is live until the end, so collecting early would only cost time.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(memory)))
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	bar := console.Bar{InBytes: true}
	defer bar.Close()
	engine := runner.Local{Workers: o.Mappers, Reducers: o.Reducers, Memory: int(memory) / 4 * 3, Progress: bar.Start("reading", -1)}
	if engine.Workers == 0 {
		engine.Workers = runtime.GOMAXPROCS(0)
	}
	return work(engine)
}
