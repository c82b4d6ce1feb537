package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"logmill/internal/storage"
)

// A cluster holds the pageviews example's input on HDFS.
type cluster struct {
	job, in, out string
	size         int64
	// rows is a digest of what the first contender wrote.
	rows string
}

func (b *bench) onCluster(lines int, work func(*cluster) error) (err error) {
	config, dir := day, storage.Join(os.Getenv("LOGMILL_TEST_HDFS"), "bench")
	config.Lines = lines
	files, c := storage.New(context.Background()), &cluster{in: dir + "/access.log", out: dir + "/out"}
	defer func() { _ = files.RemoveAll(dir) }()
	var log string
	if c.job, log, err = b.prepare("pageviews", config); err != nil {
		return err
	}
	info, err := os.Stat(log)
	if err != nil {
		return err
	}
	c.size = info.Size()
	if _, err := shell(`hadoop fs -mkdir -p "$1" && hadoop fs -moveFromLocal "$2" "$1" && sync`, dir, log); err != nil {
		return err
	}
	return work(c)
}

// contender runs a command that writes to out. If it counts pages, its rows must equal the others', shard by shard.
func (c *cluster) contender(name string, counts bool, command ...string) *contender {
	files, got := storage.New(context.Background()), filepath.Join(filepath.Dir(c.job), "got")
	return &contender{name: name, command: command, before: func() error { return files.RemoveAll(c.out) }, after: func() error {
		if !counts {
			return nil
		}
		if err := files.CopyTree(c.out+"/page_hourly", got); err != nil {
			return err
		}
		rows, err := shell(`cd "$1" && grep -r '' | sed 's|/part[^:]*||' | sort | cksum && rm -r "$1"`, got)
		if err != nil {
			return err
		}
		return agree(&c.rows, rows)
	}}
}

// twoSplits gives each core one mapper.
func (c *cluster) twoSplits() string {
	return fmt.Sprint("mapreduce.input.fileinputformat.split.minsize=", c.size/2+1)
}

func benchHadoop(b *bench) error {
	return b.onCluster(25_000_000, func(c *cluster) error {
		jar := filepath.Join(b.dir, "pageviews.jar")
		if _, err := shell(`javac -cp "$(hadoop classpath)" -d "$1.d" scripts/bench/PageViews.java && jar cfe "$1" PageViews -C "$1.d" .`, jar); err != nil {
			return err
		}
		ours := c.contender("logmill, --engine hadoop", true, "bin/logmill", "aggregate", c.job, "--engine", "hadoop", "--input", c.in, "--output", c.out)
		tuned := c.contender("Java, its splits tuned", true, "hadoop", "jar", jar, "-D", c.twoSplits(), "-D", "io.file.buffer.size=131072", c.in, c.out)
		plain := c.contender("Java, with default splits", true, "hadoop", "jar", jar, c.in, c.out)
		if err := race("The pageviews example on 25,000,000 lines on HDFS", 1, ours, tuned, plain); err != nil {
			return err
		}
		b.compare(ours, tuned, 2)
		b.compare(ours, plain, 6)
		return nil
	})
}

var taskOptions = regexp.MustCompile(`-D stream\.(map\.output|reduce\.\w+)=\S+|-files .* -lazyOutput`)

func benchPlainLine(b *bench) error {
	return b.onCluster(day.Lines, func(c *cluster) error {
		line, err := shell(`bin/logmill hadoop-command "$1" --input "$2" --output "$3" -D "$4"`, c.job, c.in, c.out, c.twoSplits())
		if err != nil {
			return err
		}
		ours := c.contender("the plain line", true, "sh", "-c", line)
		floor := c.contender("`wc -l` as the mapper", false, "sh", "-c", taskOptions.ReplaceAllString(line, "")+" -mapper 'wc -l' -reducer cat")
		if err := race("The plain `hadoop jar` line on 5,000,000 lines", 3, ours, floor); err != nil {
			return err
		}
		b.limit(ours, floor, 1.15)
		return nil
	})
}
