package runner

import (
	"slices"
	"testing"

	"logmill/internal/input"
)

func TestAJobsSizeFollowsItsWork(t *testing.T) {
	files := func(n int, name string, size int64) []input.Range {
		return slices.Repeat([]input.Range{{Path: name, Size: size, End: input.ToEnd}}, n)
	}
	for name, c := range map[string]struct {
		engine Hadoop
		ranges []input.Range
		want   jobSize
	}{
		"a little":         {Hadoop{}, files(1, "a.log", 1<<20), jobSize{1, 1, 1}},
		"a day":            {Hadoop{}, files(6, "a.log", 1<<30), jobSize{1, 2, 1}},
		"as much, in gzip": {Hadoop{}, files(6, "a.log.gz", 1<<30), jobSize{16, 2, 1}},
		"a year":           {Hadoop{}, files(100, "a.log", 1<<30), jobSize{26, 2, 13}},
		"many small files": {Hadoop{}, files(20_000, "a.log", 100), jobSize{5, 2, 1}},
		"as it is told":    {Hadoop{Mappers: 40, Reducers: 3}, files(1, "a.log", 1<<30), jobSize{40, 1, 3}},
	} {
		if got := c.engine.size(c.ranges); got != c.want {
			t.Errorf("%s gets %+v, want %+v", name, got, c.want)
		}
	}
}
