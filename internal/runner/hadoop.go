package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"logmill/internal/input"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/streaming"
	"logmill/internal/task"
)

// Hadoop runs the tasks under Hadoop Streaming. Each mapper gets a list of ranges, and reads them itself.
type Hadoop struct {
	// Mappers and Reducers are the numbers of tasks. Where one is 0, the size of the input decides.
	Mappers, Reducers int
	// Properties, each name=value, are passed to Hadoop.
	Properties []string
}

func (h Hadoop) run(ctx context.Context, work Work) ([]task.Report, output.Manifest, error) {
	if len(work.Ranges) == 0 {
		return nil, output.NewManifest(work.Job, work.ID, 0), nil
	}
	r := &hadoopRun{Hadoop: h, Work: work}
	defer r.clean()
	reports, manifest, err := r.run(ctx)
	if err == nil {
		err = r.deliver()
	}
	return reports, manifest, err
}

type hadoopRun struct {
	Hadoop
	Work
	// local is this process's own directory, and shared one that the tasks can reach.
	local, shared string
	// written is where the tasks write.
	written string
}

func (r *hadoopRun) run(ctx context.Context) (reports []task.Report, manifest output.Manifest, err error) {
	if err := r.makeDirs(); err != nil {
		return nil, manifest, err
	}
	ranges := r.Ranges
	if !storage.IsLocal(r.shared) {
		if ranges, reports, err = stage(ctx, r.Files, ranges, storage.Join(r.shared, "input")); err != nil {
			return nil, manifest, err
		}
	}
	if len(reports) > 0 { // a file is to be held, so this pass would be thrown away
		r.written = ""
		return reports, manifest, nil
	}
	submission, err := r.prepare(ranges)
	if err != nil {
		return nil, manifest, err
	}
	if err := r.submit(ctx, submission); err != nil {
		return nil, manifest, err
	}
	notes, err := output.ReadNotes[[]task.Report](r.Files, r.written, output.MapNote)
	if err != nil {
		return nil, manifest, err
	}
	manifest, err = output.Assemble(r.Files, r.written)
	return slices.Concat(notes...), manifest, err
}

func (r *hadoopRun) makeDirs() (err error) {
	if r.local, err = os.MkdirTemp("", "logmill-"); err != nil {
		return err
	}
	root, err := r.Files.Default()
	if err != nil {
		return err
	}
	r.shared = r.local
	if root != "" {
		if r.shared, err = r.Files.Qualify(".logmill/" + rand.Text()); err != nil {
			return err
		}
	}
	// Streaming refuses a directory that exists, and tasks cannot reach this machine's disk.
	if r.written = storage.Join(r.Dir, "_hadoop"); storage.IsLocal(r.Dir) {
		r.written = storage.Join(r.shared, "output")
	}
	return nil
}

func (r *hadoopRun) prepare(ranges []input.Range) (Submission, error) {
	windows, badWindows := json.Marshal(r.Windows)
	tags, badTags := oozieProperties()
	if err := cmp.Or(badWindows, badTags); err != nil {
		return Submission{}, err
	}
	size := r.size(ranges)
	s := Submission{
		Name: r.Job.Name, JobFile: filepath.Join(r.local, "job.yaml"), links: r.local, Snapshots: r.Snapshots.Paths,
		Inputs: []string{storage.Join(r.shared, "ranges")}, Output: r.written,
		Reducers:    size.reducers,
		inputFormat: "org.apache.hadoop.mapred.lib.NLineInputFormat",
		Properties: slices.Concat([]string{
			streaming.InputProperty + "=ranges",
			streaming.ErrorsProperty + "=" + storage.Join(r.shared, "errors"),
			"stream.map.input.ignoreKey=true",
			"mapreduce.input.lineinputformat.linespermap=1",
			// Hadoop would judge a mapper's progress by its list, which it reads at once.
			"mapreduce.map.speculative=false",
			"mapreduce.fileoutputcommitter.marksuccessfuljobs=false",
			streaming.WindowsProperty + "=" + string(windows),
		}, size.properties(), tokenProperties(ranges), tags, r.Properties),
	}
	list, err := r.listRanges(ranges, int64(size.mappers))
	if err != nil {
		return s, err
	}
	return s, cmp.Or(os.WriteFile(s.JobFile, r.Job.ForTasks(), 0o600), r.Files.WriteFile(s.Inputs[0], list))
}

// tokenProperties let tasks on a secure cluster read from file systems that Hadoop would not think of.
func tokenProperties(ranges []input.Range) (properties []string) {
	var roots []string
	for _, part := range ranges {
		if root := storage.Root(part.Path); root != "" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	if len(roots) > 0 {
		properties = append(properties, "mapreduce.job.hdfs-servers="+strings.Join(roots, "/,")+"/")
	}
	if tokens := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); tokens != "" {
		properties = append(properties, "mapreduce.job.credentials.binary="+tokens)
	}
	return properties
}

// oozieProperties tag a job that an Oozie action starts, so that killing the action kills it too.
func oozieProperties() ([]string, error) {
	action, file := storage.Properties{}, os.Getenv("OOZIE_ACTION_CONF_XML")
	if file == "" {
		return nil, nil
	}
	err := action.ReadXML(file)
	return []string{"mapreduce.job.tags=" + action["oozie.child.mapreduce.job.tags"]}, err
}

// listRanges returns a line for each mapper, dealing them equal runs of the input.
func (r *hadoopRun) listRanges(ranges []input.Range, mappers int64) ([]byte, error) {
	pieces := input.Split(r.Files, ranges, weigh(ranges...)/mappers/16)
	weight := weigh(pieces...)
	var list []byte
	var dealt int64
	joined := 0 // the first of the pieces that are read as one
	for i, piece := range pieces {
		before := dealt
		dealt += weigh(piece)
		full := dealt*mappers/weight > before*mappers/weight
		if i+1 < len(pieces) && pieces[i+1].Cut && !full {
			continue
		}
		piece.Start, piece.Cut, joined = pieces[joined].Start, pieces[joined].Cut, i+1
		encoded, err := json.Marshal(piece)
		if err != nil {
			return nil, err
		}
		if list = append(list, encoded...); full {
			list = append(list, '\n')
		}
	}
	return list, nil
}

// deliver moves the tables and rejects to the directory that was asked for, leaving the tasks' notes.
func (r *hadoopRun) deliver() error {
	if r.written == "" {
		return nil
	}
	entries, err := r.Files.ReadDir(r.written)
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		from, to := storage.Join(r.written, name), storage.Join(r.Dir, name)
		switch {
		case input.Unfinished(name) && name != output.RejectsDir:
		case storage.IsLocal(r.Dir):
			err = r.Files.CopyTree(from, to)
		default:
			err = r.Files.Rename(from, to)
		}
	}
	return err
}

func (r *hadoopRun) clean() {
	for _, dir := range []string{r.written, r.shared, r.local} {
		if dir == "" {
			continue
		}
		if err := r.Files.RemoveAll(dir); err != nil {
			slog.Warn(fmt.Sprintf("could not remove %s: %v", dir, err))
		}
	}
}
