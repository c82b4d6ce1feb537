package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	for name, want := range map[string]string{
		"logs/": "/job/logs", "../a:b": "/a:b", "/x//y": "/x/y", "file:/out": "/out", "file:///out/100%": "/out/100%",
		"hdfs://nn:8020/a b/": "hdfs://nn:8020/a b", "hdfs:///a": "hdfs:///a", "S3A://bucket": "s3a://bucket/", "10:00.log": "/job/10:00.log",
	} {
		if got := Resolve("/job", name); got != want {
			t.Errorf("%s resolves to %s, want %s", name, got, want)
		}
	}
}

func TestFind(t *testing.T) {
	dir, files := t.TempDir(), New(t.Context())
	for _, name := range []string{"a/1.log", "a/2.gz", "a/_skip", "a/_tmp/3.log", "b/[x].log", "b/state/4.log", "c/5.log"} {
		if err := files.WriteFile(Join(dir, name), nil); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"a/0-current": "1.log", "a/loop": "..", "b/broken": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	filter := Filter{Hidden: func(name string) bool { return name[0] == '_' }, Except: []string{Join(dir, "b/state")}}
	for patterns, want := range map[string]string{
		". a":            "a/1.log a/2.gz b/[x].log c/5.log",
		"b":              "b/[x].log",
		"a/_skip":        "a/_skip",
		"b/[x].log":      "b/[x].log",
		"a/[0-2]*":       "a/1.log a/2.gz",
		"{b,c}/**/*.log": "b/[x].log c/5.log",
		"a/*/3.log":      "",
		"a/_tmp/*":       "a/_tmp/3.log",
		"none/*":         "",
	} {
		var paths, got []string
		for pattern := range strings.FieldsSeq(patterns) {
			paths = append(paths, Join(dir, pattern))
		}
		found, err := files.Find(paths, filter)
		for _, file := range found {
			got = append(got, strings.TrimPrefix(file.Path, dir+"/"))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s finds %q (%v), want %s", patterns, got, err, want)
		}
	}
	if _, err := files.Find([]string{Join(dir, "none")}, filter); !os.IsNotExist(err) {
		t.Errorf("a missing path gives %v", err)
	}
}
