package runner

import (
	"cmp"
	"fmt"
	"regexp"

	"logmill/internal/input"
	"logmill/internal/streaming"
)

// A container takes seconds to start, in which a mapper would have read gigabytes.
const (
	bytesPerMapper  = 4 << 30
	bytesPerReducer = 8 << 30
	// bytesInOneContainer are read sooner by one container than by several that must first start.
	bytesInOneContainer = 8 << 30
	// bytesOnOneCore are not worth asking for a second.
	bytesOnOneCore = 64 << 20
	// fileCost is what opening a file costs, as bytes read.
	fileCost = 1 << 20
)

// quickStart keeps a JVM that only passes bytes on from compiling its code twice, which costs it more than it gains.
const quickStart = "-XX:TieredStopAtLevel=1"

// A jobSize is what a job asks of the cluster.
type jobSize struct{ mappers, cores, reducers int }

// packed matches the files that hold about packing times their size in lines.
var packed = regexp.MustCompile(`\.(gz|bz2|zst|lz4|snappy|deflate|avro|parquet)$`)

const packing = 10

// weigh estimates the work of reading ranges, as bytes of plain text.
func weigh(ranges ...input.Range) (weight int64) {
	for _, r := range ranges {
		if weight += fileCost + r.Bytes(); packed.MatchString(r.Path) {
			weight += (packing - 1) * r.Bytes()
		}
	}
	return weight
}

func (h Hadoop) size(ranges []input.Range) jobSize {
	weight := weigh(ranges...)
	s := jobSize{mappers: h.Mappers, cores: 1, reducers: cmp.Or(h.Reducers, int(input.TotalBytes(ranges)/bytesPerReducer)+1)}
	if s.mappers == 0 {
		if s.mappers = 1; weight >= bytesInOneContainer {
			s.mappers = int(weight/bytesPerMapper) + 1
		}
	}
	if weight/int64(s.mappers) > bytesOnOneCore {
		s.cores = 2 // more would be refused by some clusters
	}
	return s
}

func (s jobSize) properties() []string {
	// Each core may run a `hadoop fs` of its own.
	memory := 512 + 512*s.cores
	properties := []string{fmt.Sprint(streaming.CoresProperty, "=", s.cores), fmt.Sprint("mapreduce.map.memory.mb=", memory)}
	if s.mappers > 1 || s.reducers > 1 {
		return properties
	}
	// Both tasks run in the container of the application's master.
	return append(properties,
		"mapreduce.job.ubertask.enable=true",
		fmt.Sprint("yarn.app.mapreduce.am.resource.cpu-vcores=", s.cores),
		fmt.Sprint("yarn.app.mapreduce.am.resource.mb=", memory+512),
		"yarn.app.mapreduce.am.command-opts=-Xmx640m "+quickStart)
}
