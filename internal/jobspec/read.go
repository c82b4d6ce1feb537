package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
	_ "time/tzdata" // a task's machine may have no zone files

	"logmill/internal/storage"
)

// Limits, set by what a shuffle key has room for.
const (
	MaxShards = 1 << 16
	MaxTables = 1 << 8
)

const maxFileSize = 16 << 20

// Load reads and checks a job file. It opens nothing that the file names.
func Load(file string) (*Job, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s is over 16 MiB, so it is no job file: name the job's YAML file", file)
	}
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the job file: %w", err)
	}
	return Parse(source, file)
}

// Parse checks the text of a job file. Its relative paths start at the file's directory.
func Parse(source []byte, file string) (*Job, error) {
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	job := &Job{File: absolute, dir: filepath.Dir(absolute), Zone: time.UTC, Keep: 7 * 24 * time.Hour}
	if job.document, err = parseYAML(source); err == nil {
		err = job.read(job.document)
	}
	if err != nil {
		return nil, inFile(file, err)
	}
	return job, nil
}

// Dir returns the directory at which the job's relative paths start.
func (j *Job) Dir() string { return j.dir }

var jobName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

func (j *Job) read(n *node) error {
	if err := cmp.Or(
		n.allow("name", "directory", "input", "collect", "state", "keep", "timezone", "lookups", "let", "where", "shards", "tables"),
		j.readPath(n.get("directory"), &j.dir),
		n.get("name").require("pageviews"),
		n.get("name").read(func(name string) error {
			if j.Name = name; !jobName.MatchString(name) {
				return errors.New("use up to 64 letters, digits, dots, hyphens and underscores")
			}
			return nil
		}),
		j.readInput(n.get("input")),
		j.readPath(n.get("state"), &j.State),
		n.get("keep").readDuration(&j.Keep, 0),
		j.readCollect(n.get("collect")),
		n.get("timezone").read(j.readZone),
	); err != nil {
		return err
	}
	r := newResolver(j)
	err := cmp.Or(r.declare(n), j.readShards(n.get("shards"), r))
	if err == nil {
		err = cmp.Or(r.checkAll(), readCondition(n.get("where"), r.scope, &j.Where), j.readTables(n.get("tables"), r.scope))
	}
	j.Input.Slots, j.Memos = r.scope.Used, r.scope.Memos
	if field, ok := r.scope.Fields[j.Input.Time]; ok {
		j.Input.Slots = append(j.Input.Slots, field.Slot)
	}
	return err
}

func (j *Job) readPath(n *node, into *string) error {
	return n.read(func(path string) error {
		*into = storage.Resolve(j.Dir(), path)
		return nil
	})
}

func (j *Job) readZone(name string) (err error) {
	// Local would differ from one machine to the next.
	if j.Zone, err = time.LoadLocation(name); err != nil || name == "Local" {
		return fmt.Errorf("%q is unknown: use UTC or a name such as Europe/Berlin", name)
	}
	return nil
}

// RequirePaths returns an error that says what to add, unless the job names its input.
func (j *Job) RequirePaths() error {
	return inFile(j.File, j.document.get("input").get("paths").require("[logs/]"))
}

// RequireState is RequirePaths for the state directory.
func (j *Job) RequireState() error {
	return inFile(j.File, j.document.get("state").require("state/"))
}

// RequireShards is RequirePaths for the databases.
func (j *Job) RequireShards() error {
	shards := j.document.get("shards")
	return inFile(j.File, cmp.Or(
		shards.require("{connect: [jdbc:sqlite:stats.db]}"),
		shards.get("connect").require("[jdbc:sqlite:stats.db]"),
	))
}

func inFile(file string, err error) error {
	if placed, ok := errors.AsType[*Error](err); ok {
		placed.File = file
	}
	return err
}
