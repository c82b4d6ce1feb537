package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// HadoopCommand prepares a run of the `hadoop` on PATH, or else the one under HADOOP_HOME.
func HadoopCommand(ctx context.Context, args ...string) *exec.Cmd {
	program := "hadoop"
	if _, err := exec.LookPath(program); err != nil {
		if home := cmp.Or(os.Getenv("HADOOP_HOME"), os.Getenv("HADOOP_COMMON_HOME")); home != "" {
			program = filepath.Join(home, "bin", program)
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	if cmd.Err != nil {
		cmd.Err = errors.New("no `hadoop` command was found: add it to PATH, or set HADOOP_HOME")
	}
	return cmd
}

// shell is a volume that runs `hadoop fs` for each operation.
type shell struct {
	fs   *FS
	root string
	// because, if set, says why HDFS is not reached directly.
	because error
}

var globCharacter = regexp.MustCompile(`[\\*?\[\]{}]`)

// EscapeGlob makes Hadoop, and Find, take a name literally.
func EscapeGlob(name string) string { return globCharacter.ReplaceAllString(name, `\$0`) }

func (s *shell) existing(name string) string { return s.root + EscapeGlob(name) }

// A process is one run of `hadoop fs` on a path.
type process struct {
	*exec.Cmd
	verb, name string
	because    error
	stderr     bytes.Buffer
}

func (s *shell) command(name string, args ...string) *process {
	p := &process{Cmd: HadoopCommand(s.fs.ctx, "fs"), verb: args[0], name: name, because: s.because}
	overrides, err := s.fs.overrides()
	if p.Err = cmp.Or(p.Err, err); overrides != nil {
		p.Args, p.ExtraFiles = append(p.Args, "-conf", "/dev/fd/3"), []*os.File{overrides}
	}
	p.Args = append(p.Args, args...)
	p.Stderr = &p.stderr
	// The small heap keeps a task inside its container.
	p.Env = append(os.Environ(), "HADOOP_USER_NAME="+User(), "HADOOP_OPTS=-Xmx192m "+os.Getenv("HADOOP_OPTS"))
	return p
}

// explain replaces an exit status with what the process said.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	verb, said := p.verb, strings.TrimSpace(p.stderr.String())
	if i := strings.LastIndex(said, verb[1:]+": "); i >= 0 {
		said, _, _ = strings.Cut(said[i+len(verb)+1:], "\n")
	}
	switch {
	case strings.Contains(said, "No such file or directory"):
		err = fs.ErrNotExist
	case said != "":
		err = errors.New(said)
	}
	if p.because != nil && !errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w (%w)", err, p.because)
	}
	return &fs.PathError{Op: "hadoop fs " + verb, Path: p.name, Err: err}
}

func (s *shell) run(name string, args ...string) error {
	p := s.command(name, args...)
	return p.explain(p.Run())
}

func (s *shell) MkdirAll(name string) error { return s.run(name, "-mkdir", "-p", s.root+name) }
func (s *shell) Native(string) bool         { return false }

// BeingWritten cannot be asked of `hadoop fs`.
func (s *shell) BeingWritten(string) (bool, error) { return false, nil }

// Rename works round -mv, which replaces no file, and moves into a directory that exists.
func (s *shell) Rename(from, to string) error {
	if info, err := s.Stat(to); err == nil && !info.IsDir() {
		if err := s.RemoveAll(to); err != nil {
			return err
		}
	}
	if err := s.run(from, "-mv", s.existing(from), s.root+to); err != nil {
		return err
	}
	inside := path.Join(to, path.Base(from))
	if _, err := s.Stat(inside); err == nil {
		return cmp.Or(s.run(inside, "-mv", s.existing(inside), s.root+from), error(&fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}))
	}
	return nil
}

func (s *shell) RemoveAll(name string) error {
	return s.run(name, "-rm", "-r", "-f", "-skipTrash", s.existing(name))
}

// upload copies what a local directory holds into one that exists.
func (s *shell) upload(from, to string) error {
	entries, err := os.ReadDir(from)
	if len(entries) == 0 {
		return err
	}
	args := []string{"-put", "-f"}
	for _, entry := range entries {
		args = append(args, (&url.URL{Scheme: "file", Path: filepath.Join(from, entry.Name())}).String())
	}
	return s.run(to, append(args, s.existing(to))...)
}

func (s *shell) Stat(name string) (fs.FileInfo, error) {
	infos, err := s.stat(name, s.existing(name))
	if err != nil {
		return nil, err
	}
	return infos[0], nil
}

func (s *shell) ReadDir(name string) ([]fs.FileInfo, error) {
	infos, err := s.stat(name, strings.TrimSuffix(s.existing(name), "/")+"/*")
	if errors.Is(err, fs.ErrNotExist) { // or empty
		_, err = s.Stat(name)
	}
	return infos, err
}

func (s *shell) stat(name, pattern string) ([]fs.FileInfo, error) {
	p := s.command(name, "-stat", "%F/%b/%Y/%n", pattern)
	out, err := p.Output()
	if err != nil {
		return nil, p.explain(err)
	}
	var infos []fs.FileInfo
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "/", 4)
		if len(fields) < 4 {
			continue // some sites log to standard output
		}
		size, badSize := strconv.ParseInt(fields[1], 10, 64)
		millis, badTime := strconv.ParseInt(fields[2], 10, 64)
		if badSize == nil && badTime == nil {
			infos = append(infos, shellInfo{fields[3], size, time.UnixMilli(millis), fields[0] == "directory"})
		}
	}
	if len(infos) == 0 {
		return nil, fmt.Errorf("hadoop fs -stat %s printed %q", pattern, out)
	}
	return infos, nil
}

type shellInfo struct {
	name     string
	size     int64
	modified time.Time
	dir      bool
}

func (i shellInfo) Name() string       { return i.name }
func (i shellInfo) Size() int64        { return i.size }
func (i shellInfo) ModTime() time.Time { return i.modified }
func (i shellInfo) IsDir() bool        { return i.dir }
func (i shellInfo) Sys() any           { return nil }

func (i shellInfo) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir
	}
	return 0
}

func (s *shell) Open(name string) (io.ReadCloser, error) {
	p := s.command(name, "-cat", s.existing(name))
	out, err := p.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &shellReader{out, sync.OnceValue(func() error { return p.explain(p.Wait()) })}, p.explain(p.Start())
}

type shellReader struct {
	pipe io.ReadCloser
	wait func() error
}

// Read ends well only if the process does.
func (r *shellReader) Read(p []byte) (int, error) {
	n, err := r.pipe.Read(p)
	if err != nil {
		err = cmp.Or(r.wait(), io.EOF)
	}
	return n, err
}

// Close may break the pipe under the process, whose status then means nothing.
func (r *shellReader) Close() error {
	_, _ = r.pipe.Close(), r.wait()
	return nil
}

func (s *shell) Create(name string) (io.WriteCloser, error) {
	p := s.command(name, "-put", "-", s.existing(name))
	in, err := p.StdinPipe()
	if err != nil {
		return nil, err
	}
	return shellWriter{in, p}, p.explain(p.Start())
}

type shellWriter struct {
	io.WriteCloser
	process *process
}

func (w shellWriter) Close() error {
	closed := w.WriteCloser.Close()
	return cmp.Or(w.process.explain(w.process.Wait()), closed)
}
