package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var shardList = regexp.MustCompile(`(?s)  connect:.*?\ntables`)

// reshard writes a copy of the pageviews job with other shards.
func reshard(job, name, connect string) (string, error) {
	source, err := os.ReadFile(job)
	name = filepath.Join(filepath.Dir(job), name)
	return name, cmp.Or(err, os.WriteFile(name, shardList.ReplaceAllLiteral(source, fmt.Appendf(nil, "  connect: [%q]\ntables", connect)), 0o600))
}

// benchScale compares a log with its first tenth, which has a tenth of the groups too.
func benchScale(b *bench) error {
	config := manyGroups
	config.Lines = 20_000_000
	job, log, err := b.prepare("pageviews", config)
	if err != nil {
		return err
	}
	if _, err := shell(`head -n 2000000 "$1" >"$1.tenth"`, log); err != nil {
		return err
	}
	const limit = 128
	memory := fmt.Sprintf("--memory=%dMiB", limit)
	tenth, all := aggregator("2,000,000 lines", job, "--input", log+".tenth", memory), aggregator("20,000,000 lines", job, "--input", log, memory)
	if err := race("Ten times the input, with "+memory, 3, tenth, all); err != nil {
		return err
	}
	b.limit(all, tenth, 11)
	// The limit is on the heap, and the program's own pages come on top.
	b.judge(all.memory>>20 <= limit+32, fmt.Sprintf("its peak was %d MiB", all.memory>>20))
	return os.RemoveAll(filepath.Dir(job))
}

// benchShapes runs the same lines from many small files, and into many shards.
func benchShapes(b *bench) error {
	config := day
	config.Sites = 2000
	job, log, err := b.prepare("pageviews", config)
	if err != nil {
		return err
	}
	wide, err := reshard(job, "wide.yaml", "jdbc:sqlite:shard{0..255}.db")
	if err != nil {
		return err
	}
	if _, err := shell(`mkdir "$1.d" && split -a 4 -l 500 "$1" "$1.d/" && sync`, log); err != nil {
		return err
	}
	var rows string
	contenders := []*contender{
		aggregator("one file, 4 shards", job, "--input", log), aggregator("one file, 256 shards", wide, "--input", log), aggregator("10,000 files, 4 shards", job, "--input", log+".d"),
	}
	for _, c := range contenders {
		c.after = func() error {
			got, err := shell(`cat "$1"/out/page_hourly/*/* | sort | cksum`, filepath.Dir(job))
			return cmp.Or(err, agree(&rows, got))
		}
	}
	if err := race("The pageviews example on 5,000,000 lines of 2,000 sites", 3, contenders...); err != nil {
		return err
	}
	b.limit(contenders[1], contenders[0], 1.5)
	b.limit(contenders[2], contenders[0], 1.5)
	return os.RemoveAll(filepath.Dir(job))
}

// busiestReducer returns the largest share of an output's bytes that one reducer wrote.
func busiestReducer(out string) (float64, error) {
	parts, err := filepath.Glob(filepath.Join(out, "*", "shard=*", "part-r-*"))
	sizes, total := []int64{0, 0}, int64(0)
	for _, part := range parts {
		info, err := os.Stat(part)
		if err != nil {
			return 0, err
		}
		sizes[part[len(part)-1]%2] += info.Size()
		total += info.Size()
	}
	return float64(slices.Max(sizes)) / float64(total), err
}
