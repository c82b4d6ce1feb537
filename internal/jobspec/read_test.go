package jobspec

import (
	"slices"
	"strings"
	"testing"
)

const example = `name: pageviews
input:
  paths: [logs/, "hdfs://nn/logs/*"]
  format: vhost_combined
state: state/
timezone: UTC
where: path != "/health" # a comment
shards:
  key: site
  function: crc32
  connect:
    - jdbc:sqlite:shard0.db
    - jdbc:mysql://db1/stats?password=hunter2
tables:
  page_hourly:
    keys: &keys
      hour: hour(time)
      site: vhost
      path: {value: path, width: 32}
    measures:
      hits: count()
      bytes: sum(bytes)
  by_status:
    keys: {<<: *keys, status: status}
    measures: {last: max(time)}
    shard_key: status
`

func mustParse(t *testing.T, source string) *Job {
	t.Helper()
	job, err := Parse([]byte(source), "/jobs/job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestExample(t *testing.T) {
	job := mustParse(t, example)
	if !slices.Equal(job.Input.Paths, []string{"/jobs/logs", "hdfs://nn/logs/*"}) || job.State != "/jobs/state" {
		t.Errorf("the paths are %q and %q", job.Input.Paths, job.State)
	}
	first, second := job.Tables[0], job.Tables[1]
	if first.ShardKey != 1 || first.Keys[2].Type.Width != 32 || len(second.Keys) != 4 || second.ShardKey != 3 {
		t.Errorf("the tables are %+v", job.Tables)
	}
	if shard, err := job.NewPlacer(nil).PlaceTyped(&first, "example.com"); shard != 1 || err != nil {
		t.Errorf("example.com is on shard %d (%v)", shard, err)
	}
	// Ledgers hold this. If it changes, every loaded table is refused.
	if got := job.Definition(&first); got != "cf4a922f2df2b8ca" {
		t.Errorf("the definition is now %s", got)
	}
}

func TestErrorsGiveLineAndRemedy(t *testing.T) {
	for _, c := range [][3]string{
		{"timezone: UTC", "timzone: UTC", `:6: unknown key "timzone" in the job: did you mean "timezone"?`},
		{"UTC", "Mars/Olympus", `:6: timezone: "Mars/Olympus" is unknown: use UTC or a name such as Europe/Berlin`},
		{"name: pageviews\n", "", ":1: name is missing: add `name: pageviews`"},
		{"vhost_combined", "combined", ":18: site: this format has no vhost field: set `format`"},
		{"vhost_combined", "[$time_local]", ":4: format takes a single value: if it starts with [ or {"},
		{"sum(bytes)", "sum(byts)", `:22: bytes: unknown field "byts": did you mean "bytes"?`},
		{"sum(bytes)", "sum(path)", ":22: bytes: sum cannot take `path`, which is text"},
		{"sum(bytes)", "bytes", ":22: bytes: `bytes` is not a measure: write count()"},
		{"count()", "cuont()", `:21: hits: unknown measure "cuont": did you mean "count"?`},
		{"hits:", "Hour:", `:21: the name "Hour" is used twice`},
		{"page_hourly:", "../up:", `:15: "../up" cannot name a table or column`},
		{"key: site", "key: sight", `:15: the shard key "sight" is not a key of page_hourly`},
		{"  key: site\n", "", ":14: nothing says which shard"},
		{"crc32", "modulo", ":10: function: it needs an integer, but page_hourly.site is text: use crc32"},
		{"  function: crc32\n", "", ":8: function is missing: add `function: crc32`"},
		{"width: 32", "width: 2", ":19: width: write a whole number from 8 to 4000"},
		{`path != "/health"`, "path", ":7: where: `path` is text, not a condition"},
		{"- jdbc:sqlite:", "- sqlite:", ":12: connect: write a JDBC URL"},
		{"    - jdbc:sqlite", "\t- jdbc:sqlite", ":12: "},
		{`path != "/health"`, `!(path == "/")`, ":7: "},
		{`path != "/health"`, `! (path == "/")`, ":7: YAML takes a leading !"},
		{"{last: max(time)}", "{last: max(time, 5)}", ":25: last: cannot read `max(time`"},
		{"state: state/", "state: a\nstate: b", ":6: state is given twice"},
		{"&keys", "&keys\n      self: *keys", "an alias holds itself"},
	} {
		_, err := Parse([]byte(strings.Replace(example, c[0], c[1], 1)), "job.yaml")
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %q for %q:\n got %v\nwant %s", c[1], c[0], err, c[2])
		}
	}
}

func TestFingerprintFollowsMeaning(t *testing.T) {
	want := mustParse(t, example).Fingerprint()
	for _, c := range []struct {
		old, new string
		same     bool
	}{
		{"\n", "\r\n", true}, {"name:", "\uFEFFname:", true}, {"name:", "---\nname:", true}, {`!= "/health"`, `!='/health'`, true}, {"db1", "db2", true},
		{"/health", "/ping", false}, {"UTC", "Asia/Tokyo", false}, {"32}", "33}", false}, {"sum(", "max(", false}, {"  connect:", "  connect:\n    - jdbc:sqlite:x", false},
	} {
		if got := mustParse(t, strings.ReplaceAll(example, c.old, c.new)).Fingerprint(); (got == want) != c.same {
			t.Errorf("with %q for %q, the plan stays the same: %t", c.new, c.old, got == want)
		}
	}
}

func TestTasksGetThePlanAndNoPassword(t *testing.T) {
	job := mustParse(t, strings.Replace(example, "vhost_combined", "|\n    LogFormat \"%v\\t%t \\\"%r\\\" é %>s %b\"", 1))
	copied := string(job.ForTasks())
	if !job.HoldsPassword() || strings.Contains(copied, "hunter2") || mustParse(t, copied).Fingerprint() != job.Fingerprint() {
		t.Errorf("the tasks get %s", copied)
	}
}
