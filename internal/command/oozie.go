package command

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"logmill/internal/jobspec"
	"logmill/internal/load"
	"logmill/internal/oozie"
	"logmill/internal/storage"
)

// Oozie writes an application into a local directory.
func (c *Command) Oozie(dir string, engine EngineOptions, every string) error {
	shards, err := load.Open(c.job, c.files, load.Offline)
	if err := cmp.Or(c.job.RequirePaths(), c.job.RequireState(), err, engine.check()); err != nil {
		return err
	}
	interval, err := jobspec.ParseDuration(every)
	switch {
	case err != nil || interval == 0 || interval%time.Minute != 0:
		return fmt.Errorf("--every %s: Oozie counts in minutes, so write one such as 5m or 1h", every)
	case c.job.HoldsPassword():
		return errors.New("a URL in the job holds a password, which Oozie would copy to every action: move it to shards.password_file, on HDFS")
	case !storage.IsLocal(dir):
		return errors.New("name a local directory, and copy it to HDFS afterwards")
	}
	app := &oozie.App{
		Name: c.job.Name, Job: c.job.Portable(), Minutes: int(interval / time.Minute), Start: time.Now().UTC(),
		RunArgs: []string{"--engine", engine.Name}, Environment: map[string]string{},
	}
	if engine.Name == "local" { // beside the launcher's JVM
		app.RunArgs = append(app.RunArgs, "--memory", "512MiB")
	}
	for _, property := range engine.Properties {
		app.RunArgs = append(app.RunArgs, "-D", property)
	}
	var servers []string
	for _, shard := range shards.Chosen {
		servers = append(servers, shard.Server)
	}
	app.Lanes = oozie.Lanes(servers, c.job.Shards.Writers)
	if err := cmp.Or(c.describeCluster(app), app.Write(dir)); err != nil {
		return err
	}
	paths := slices.Concat(c.job.Input.Paths, []string{c.job.State, c.job.Shards.PasswordFile})
	if i := slices.IndexFunc(paths, func(path string) bool { return path != "" && storage.IsLocal(path) }); i >= 0 {
		slog.Warn(paths[i] + " is local, and an action may run on any machine of the cluster: move it to hdfs://, unless they all share it")
	}
	slog.Info("wrote " + dir + ": its job.properties says how to start it")
	return nil
}

func (c *Command) describeCluster(app *oozie.App) error {
	for _, name := range []string{"HADOOP_HOME", "HADOOP_STREAMING_JAR"} {
		if setting := os.Getenv(name); setting != "" {
			app.Environment[name] = setting
		}
	}
	yarn := storage.Properties{}
	_ = yarn.ReadXML(filepath.Join(cmp.Or(os.Getenv("HADOOP_CONF_DIR"), filepath.Join(os.Getenv("HADOOP_HOME"), "etc", "hadoop")), "yarn-site.xml")) // this need not be a machine of the cluster
	root, err := c.files.Default()
	app.NameNode = cmp.Or(root, "hdfs://localhost:8020")
	app.ResourceManager = cmp.Or(yarn["yarn.resourcemanager.address"], cmp.Or(yarn["yarn.resourcemanager.hostname"], "localhost")+":8032")
	return err
}
