package e2e

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
	"time"

	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/internal/testenv"
)

var (
	naiveLine    = regexp.MustCompile(`^(\S+):\d+ \S+ - - \[(.*?)\] ("(?:[^"\\]|\\.)*") (\d+) (\S+) ".*" ".*"$`)
	naiveRequest = regexp.MustCompile(`(?s)^[A-Z]+ (.+?)(?: HTTP/\d\.\d)?$`)
)

// naive computes the example job from the docs alone, sharing no code with logmill.
// A row is its shard and columns, joined by bars.
func naive(log string, shards uint32) (rows []string, counts task.Counts) {
	groups := map[string][2]int{}
	for line := range strings.Lines(log) {
		counts.Lines++
		m := naiveLine.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil && line != "\n" {
			counts.Rejected++
			continue
		}
		if m == nil || strings.Contains(m[3], " /health ") {
			counts.Filtered++
			continue
		}
		counts.Accepted++
		at, _ := time.Parse("02/Jan/2006:15:04:05 -0700", m[2])
		request, _ := strconv.Unquote(m[3])
		path := "-"
		if parts := naiveRequest.FindStringSubmatch(request); parts != nil {
			path, _, _ = strings.Cut(parts[1], "?")
		}
		key := fmt.Sprintf("%d|%s|%s|%s|%s", crc32.ChecksumIEEE([]byte(m[1]))%shards, at.UTC().Format("2006-01-02 15:00:00"), m[1], naiveKey(path), m[4])
		bytes, _ := strconv.Atoi(m[5])
		groups[key] = [2]int{groups[key][0] + 1, groups[key][1] + bytes}
	}
	for key, sums := range groups {
		rows = append(rows, fmt.Sprintf("%s|%d|%d", key, sums[0], sums[1]))
	}
	return rows, counts
}

func naiveKey(text string) (key string) {
	for i, r := range text {
		if r == 0 || r == '\uFFFD' || r == ' ' && i == len(text)-1 {
			key += fmt.Sprintf(`\x%02X`, text[i])
		} else {
			key += string(r)
		}
	}
	if runes := []rune(key); len(runes) > 255 {
		return fmt.Sprintf("%s~%.8x", string(runes[:238]), sha256.Sum256([]byte(key)))
	}
	return key
}

var partPath = regexp.MustCompile(`/page_hourly/shard=(\d+)/part-r-\d{5}$`)

// outputRows reads an output as naive would give it. It must hold nothing unexpected.
func (p *place) outputRows(dir string) (rows []string) {
	p.Helper()
	files, err := p.files.Find([]string{p.path(dir)}, storage.Filter{Hidden: func(name string) bool {
		return name == "_meta" || name == "_rejects" || name == "_SUCCESS" || strings.HasSuffix(name, ".crc")
	}})
	p.must(err)
	unescape := strings.NewReplacer("\t", "|", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\\`, `\`)
	for _, file := range files {
		m := partPath.FindStringSubmatch(file.Path)
		if m == nil {
			p.Fatalf("%s does not belong in the output", file.Path)
		}
		text, err := p.files.ReadFile(file.Path)
		p.must(err)
		last := ""
		for line := range strings.Lines(string(text)) {
			row := unescape.Replace(strings.TrimSuffix(line, "\n"))
			key := strings.ReplaceAll(row, "|", "\x00")
			if key <= last {
				p.Fatalf("%s is out of order at %q", file.Path, line)
			}
			rows, last = append(rows, m[1]+"|"+row), key
		}
	}
	return rows
}

func tableRows(dbs []*testenv.DB) (rows []string) {
	for shard, db := range dbs {
		rows = append(rows, db.Rows(fmt.Sprintf("SELECT %d, hour, site, path, status, hits, bytes FROM page_hourly", shard))...)
	}
	return rows
}
