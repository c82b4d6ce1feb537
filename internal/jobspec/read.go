package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a task's machine may have no zone files

	"logmill/internal/expr"
	"logmill/internal/logformat"
	"logmill/internal/storage"
	"logmill/internal/value"
	"logmill/partitioner"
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
		n.allow("name", "directory", "input", "collect", "state", "keep", "timezone", "where", "shards", "tables"),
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
		j.readShards(n.get("shards")),
	); err != nil {
		return err
	}
	if j.Input.Format.Fields()["time"].Type.Kind == value.Timestamp {
		j.Input.Time = "time"
	}
	scope := &expr.Scope{Fields: j.Input.Format.Fields(), Zone: j.Zone, Time: j.Input.Time}
	err := cmp.Or(readCondition(n.get("where"), scope, &j.Where), j.readTables(n.get("tables"), scope))
	j.Input.Slots = scope.Used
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

func (j *Job) readInput(n *node) error {
	in := &j.Input
	in.MaxRejected, in.Settle = 0.10, 5*time.Minute
	return cmp.Or(
		n.require("{paths: [logs/], format: combined}"),
		n.allow("paths", "format", "max_rejected", "settle"),
		n.get("paths").readEach(func(path string) error {
			in.Paths = append(in.Paths, storage.Resolve(j.Dir(), path))
			return nil
		}),
		n.get("format").require("combined"),
		n.get("format").read(func(text string) (err error) {
			in.Format, err = logformat.Compile(text)
			return err
		}),
		n.get("max_rejected").read(func(text string) error {
			digits, marked := strings.CutSuffix(text, "%")
			percent, err := strconv.ParseFloat(digits, 64)
			if in.MaxRejected = percent / 100; err == nil && marked && percent >= 0 && percent <= 100 {
				return nil
			}
			return errors.New("write a share from 0% to 100%")
		}),
		n.get("settle").readDuration(&in.Settle, 0),
	)
}

var shardFunctions = map[string]partitioner.Function{"crc32": partitioner.CRC32, "modulo": partitioner.Modulo}

func (j *Job) readShards(n *node) error {
	s := &j.Shards
	s.Writers = 2
	err := cmp.Or(
		n.allow("key", "function", "connect", "username", "password_file", "writers"),
		n.get("key").readText(&s.key),
		n.get("function").readChoice(&s.functionName, "crc32", "modulo"),
		n.get("connect").readEach(func(url string) error {
			switch {
			case !strings.HasPrefix(url, "jdbc:"):
				return errors.New("write a JDBC URL, such as jdbc:sqlite:shard0.db or jdbc:mysql://host/database")
			case len(s.Connect) == MaxShards:
				return fmt.Errorf("a job can have at most %d shards", MaxShards)
			}
			s.Connect = append(s.Connect, url)
			return nil
		}),
		n.get("username").readText(&s.Username),
		j.readPath(n.get("password_file"), &s.PasswordFile),
		n.get("writers").readInt(&s.Writers, 1, 64),
	)
	if s.function = shardFunctions[s.functionName]; err == nil && s.Count() > 1 {
		return n.get("function").require("crc32")
	}
	return err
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

// ConnectError places an error at the URL of a shard.
func (j *Job) ConnectError(shard int, err error) error {
	n := j.document.get("shards").get("connect")
	if n.kind == list {
		n = n.children[shard]
	}
	return inFile(j.File, n.wrap(err))
}
