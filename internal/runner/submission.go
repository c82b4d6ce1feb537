package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/storage"
	"logmill/internal/streaming"
	"logmill/partitioner"
)

// A Submission is a Hadoop Streaming job that runs the mapper and the reducer.
type Submission struct {
	Name     string
	JobFile  string
	Inputs   []string
	Output   string
	Reducers int
	// Snapshots has a local file for each of the job's lookups.
	Snapshots []string
	// Properties, each name=value, come after logmill's own and so override them.
	Properties []string

	inputFormat string
	// links, if set, is a directory in which to give the programs plainer paths.
	links string
}

// properties make text go in, a binary shuffle follow its keys' prefixes, and a task fit in 1 GiB.
var properties = []string{
	"stream.map.input=text",
	"stream.map.output=rawbytes",
	"stream.reduce.input=rawbytes",
	"stream.reduce.output=keyonlytext",
	"stream.jobconf.truncate.limit=20000",
	"mapreduce.partition.binarypartitioner.left.offset=0",
	"mapreduce.partition.binarypartitioner.right.offset=" + strconv.Itoa(partitioner.PrefixLen-1),
	// Version 2 shows a task's files before it has committed.
	"mapreduce.fileoutputcommitter.algorithm.version=1",
	"mapreduce.input.fileinputformat.input.dir.recursive=true",
	"io.file.buffer.size=131072",
	"mapreduce.map.memory.mb=1024",
	"mapreduce.reduce.memory.mb=1024",
	"mapreduce.map.java.opts=-Xmx320m",
	"mapreduce.reduce.java.opts=-Xmx400m",
	"mapreduce.task.io.sort.mb=100",
}

// Args returns the arguments of the `hadoop` command.
func (s Submission) Args() ([]string, error) {
	jar, noJar := streamingJar()
	files, noFiles := s.files()
	if err := cmp.Or(noJar, noFiles); err != nil {
		return nil, err
	}
	args := []string{"jar", jar}
	for _, property := range slices.Concat([]string{"mapreduce.job.name=logmill " + s.Name}, properties, s.Properties) {
		args = append(args, "-D", property)
	}
	args = append(args,
		"-files", files,
		"-mapper", prefix+"mapper --job "+prefix+"job.yaml",
		"-reducer", prefix+"reducer --job "+prefix+"job.yaml",
		"-partitioner", "org.apache.hadoop.mapred.lib.BinaryPartitioner",
		"-numReduceTasks", strconv.Itoa(s.Reducers),
		"-lazyOutput")
	if s.inputFormat != "" {
		args = append(args, "-inputformat", s.inputFormat)
	}
	for _, path := range s.Inputs {
		args = append(args, "-input", HadoopPath(path))
	}
	return append(args, "-output", HadoopPath(s.Output)), nil
}

// prefix starts the names of a task's files. Hadoop's local mode links them into the working directory,
// and would run whatever has such a name already.
const prefix = "logmill-task-"

// unshippable matches what Hadoop takes for part of a URI in -files, however it is escaped.
var unshippable = regexp.MustCompile(`[\s"#%,<>?\[\\\]^{|}*` + "`]")

// files returns the list of what every task needs.
func (s Submission) files() (string, error) {
	mapper, noMapper := FindProgram("mapper")
	reducer, noReducer := FindProgram("reducer")
	if err := cmp.Or(noMapper, noReducer); err != nil {
		return "", err
	}
	files := [][2]string{{mapper, prefix + "mapper"}, {reducer, prefix + "reducer"}, {s.JobFile, prefix + "job.yaml"}}
	for i, path := range s.Snapshots {
		files = append(files, [2]string{path, streaming.SnapshotName(i)})
	}
	var list []string
	for _, file := range files {
		path, name := file[0], file[1]
		if link := filepath.Join(s.links, "link-"+name); s.links != "" && unshippable.MatchString(path) && os.Symlink(path, link) == nil {
			path = link
		}
		if bad := unshippable.FindString(path); bad != "" {
			return "", fmt.Errorf("%s cannot be sent to Hadoop, because its path holds %q: move it", path, bad)
		}
		list = append(list, "file://"+path+"#"+name)
	}
	return strings.Join(list, ","), nil
}

// HadoopPath keeps Hadoop from looking for a local path on its default file system.
func HadoopPath(path string) string {
	if storage.IsLocal(path) {
		return "file://" + path
	}
	return path
}

// Command returns the Submission as a line for a POSIX shell.
func (s Submission) Command() (string, error) {
	args, err := s.Args()
	return ShellLine(append([]string{"hadoop"}, args...)), err
}
