package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"logmill/internal/testenv"
	"logmill/partitioner"
)

func arbitraryKeys() (texts []string, numbers []int64) {
	random, letters := rand.New(rand.NewPCG(1, 0)), []rune("abcXYZ019/.-é߷語🚲𝄞")
	texts, numbers = []string{"polygenelubricants"}, []int64{-1 << 31}
	for range 500 {
		text := make([]rune, 1+random.IntN(20))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		texts, numbers = append(texts, string(text)), append(numbers, int64(random.Uint64())>>random.IntN(60))
	}
	return texts, numbers
}

func TestJavaFunctionsAgreeWithAJVM(t *testing.T) {
	testenv.Service(t, "JAVA_HOME")
	p := newPlace(t)
	texts, numbers := arbitraryKeys()
	var keys, want strings.Builder
	for i, text := range texts {
		fmt.Fprintf(&keys, "%s\t%d\n", text, numbers[i])
		for n, key := range []partitioner.Key{partitioner.TextKey(text), partitioner.IntKey(numbers[i]), partitioner.IntKey(numbers[i])} {
			for _, placement := range []partitioner.Placement{partitioner.Floor, partitioner.Abs, partitioner.Mask, partitioner.Abs32} {
				f := partitioner.Function{Hash: []partitioner.Hash{partitioner.HashJava, partitioner.HashJavaInt}[n/2], Placement: placement, Default: new(-2)} // where Java puts the least int
				shard, err := f.Place(key, 7)
				p.must(err)
				fmt.Fprint(&want, shard, " ")
			}
		}
		want.WriteString("\n")
	}
	p.write("keys", keys.String())
	if got := p.run("java", filepath.Join(root, "internal", "e2e", "testdata", "Shards.java"), "keys").stdout; got != want.String() {
		p.same("the shards", strings.Split(want.String(), "\n"), strings.Split(got, "\n"))
	}
}

func TestRowsLieWhereMySQLsCRC32Says(t *testing.T) {
	p, db := newPlace(t), testenv.NewDB(t, "mysql")
	texts, numbers := arbitraryKeys()
	var keys strings.Builder
	for i, text := range texts {
		fmt.Fprintf(&keys, "k%s\t%d\n", text, numbers[i])
	}
	p.write("keys", keys.String())
	job := fmt.Sprintf(`
name: keys
input: {paths: [keys], format: tsv, fields: {text: text, number: int}}
state: state
shards: {key: k, function: crc32, connect: [{url: "%s", shards: 3}], table_name: "{table}_{shard:2}", first: 1}
tables:
  texts: {keys: {k: text}, measures: {n: count()}}
  numbers: {columns: {k: number}}`, db.URL)
	p.write("job.yaml", job)
	p.run("logmill", "run", "job.yaml")
	p.run("logmill", "run", "job.yaml", "--rebuild", "all")
	for shard := range 3 {
		for _, table := range []string{"texts", "numbers"} {
			db.Expect(fmt.Sprintf("SELECT DISTINCT CRC32(k) %% 3 FROM %s_%02d", table, shard+1), fmt.Sprint(shard))
		}
	}
	if got := p.total("sum(n) FROM {texts}") + p.total("count(*) FROM {numbers}"); got != int64(2*len(texts)) {
		t.Errorf("the tables hold %d lines", got)
	}
	p.contains(p.run("logmill", "check", "job.yaml").stdout, "rows is where the shard function says")
	p.contains(p.run("logmill", "route", "job.yaml", "-7", "--table", "numbers").stdout, "shard "+db.Rows("SELECT CRC32(-7) % 3")[0]+" (")
	db.Exec("INSERT INTO texts_01 SELECT * FROM texts_02 LIMIT 1")
	p.contains(p.exits(1, "logmill", "check", "job.yaml").stderr, "which the shard function puts on shard 1")
}
