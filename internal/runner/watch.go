package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"logmill/internal/storage"
)

var (
	jobStarted  = regexp.MustCompile(`Running job: (job_\S+)`)
	jobProgress = regexp.MustCompile(`map \d+% reduce \d+%`)
	complaint   = regexp.MustCompile(`(?i)error|exception|failed|beyond .* limits|denied`)
)

// submit runs a job to its end, showing its progress.
func (r *hadoopRun) submit(ctx context.Context, s Submission) error {
	args, err := s.Args()
	if err != nil {
		return err
	}
	cmd := storage.HadoopCommand(ctx, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	cmd.Dir, cmd.Env = r.local, append(os.Environ(), "JAVA_TOOL_OPTIONS="+quickStart+" "+os.Getenv("JAVA_TOOL_OPTIONS"))
	said, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	cmd.Stdout = cmd.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	id, complaints := follow(said)
	if err = cmd.Wait(); err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), kill(context.WithoutCancel(ctx), id))
	}
	if cause := r.taskError(); cause != "" {
		return fmt.Errorf("the Hadoop job %s failed: %s", id, cause)
	}
	return fmt.Errorf("the Hadoop job %s failed (%w); --verbose shows all that Hadoop said, which ended:\n%s", id, err, strings.Join(complaints, "\n"))
}

// follow reads what the client prints, and returns the job's id and the last things that went wrong.
func follow(said io.Reader) (id string, complaints []string) {
	const kept = 8
	for lines := bufio.NewReader(said); ; {
		line, err := lines.ReadString('\n')
		line = strings.TrimRight(line, "\n")
		slog.Debug(line)
		if m := jobStarted.FindStringSubmatch(line); m != nil {
			id = m[1]
			slog.Info("Hadoop is running " + id)
		} else if progress := jobProgress.FindString(line); progress != "" {
			slog.Info(progress)
		} else if complaint.MatchString(line) && !strings.HasPrefix(line, "\t") && !slices.Contains(complaints, line) {
			complaints = append(complaints[max(0, len(complaints)-kept+1):], line)
		}
		if err != nil {
			return id, complaints
		}
	}
}

// kill ends a job, which would otherwise outlive its client.
func kill(ctx context.Context, id string) error {
	if id == "" || strings.HasPrefix(id, "job_local") {
		return nil
	}
	slog.Info("stopping " + id)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := storage.HadoopCommand(ctx, "org.apache.hadoop.mapred.JobClient", "-kill", id).Run(); err != nil {
		return fmt.Errorf("%s may still be running: end it with `mapred job -kill %[1]s`: %w", id, err)
	}
	return nil
}

// taskError returns what the last attempt to fail left behind, if any did.
func (r *hadoopRun) taskError() string {
	dir := storage.Join(r.shared, "errors")
	entries, _ := r.Files.ReadDir(dir)
	if len(entries) == 0 {
		return ""
	}
	last := slices.MaxFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	text, err := r.Files.ReadFile(storage.Join(dir, last.Name()))
	if err != nil {
		return ""
	}
	return last.Name() + ": " + string(text)
}
