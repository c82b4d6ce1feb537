package partitioner

import "testing"

func TestHashesOfText(t *testing.T) {
	functions := []Function{
		CRC32, {Hash: HashMemcached, Placement: Floor}, {Hash: HashJava, Placement: Abs}, {Hash: HashJava, Placement: Mask}, {Hash: HashJava, Placement: Floor},
		{Hash: HashJava, Placement: Jump}, {Hash: HashMD5, Placement: Floor}, {Hash: HashMD5Start, Placement: Floor},
	}
	for text, shards := range map[string]string{
		"example.com": "54991126", "/index.html": "40000897", "polygenelubricants": "14802291", "café": "77111484", "\U0001F600": "67999423", "42": "86222244",
	} {
		for i, f := range functions {
			if got, err := f.Place(TextKey(text), 10); got != int(shards[i]-'0') || err != nil {
				t.Errorf("%+v puts %s on shard %d (%v), want %c", f, text, got, err, shards[i])
			}
		}
	}
	if a, b := Jump.of(42, 57), Jump.of(256, 1024); a != 43 || b != 520 {
		t.Errorf("jump hash gives %d and %d", a, b)
	}
}

func TestFunctions(t *testing.T) {
	for _, c := range []struct {
		function Function
		key      Key
		want     int
	}{
		{CRC32, IntKey(42), 8},
		{Modulo, IntKey(42), 2},
		{Modulo, IntKey(-7), 3},
		{Modulo, IntKey(-1 << 63), 2},
		{Function{Placement: Abs}, IntKey(-7), 7},
		{Function{Placement: Reject, Default: new(9)}, IntKey(-10), 9},
		{Function{Divide: 100, Placement: Floor}, IntKey(1234), 2},
		{Function{Shift: 46, Mask: 0xFFFF}, IntKey(7<<46 | 1<<36 | 5), 7},
		{Function{Slots: 1000, Placement: Floor}, IntKey(5299), 2},
		{Function{Slots: 1000, Placement: Floor, Ranges: []Range{{To: new(IntKey(299)), Shard: 4}, {From: new(IntKey(299)), Shard: 6}}}, IntKey(5299), 6},
		{Function{Ranges: []Range{{To: new(TextKey("m")), Shard: 1}, {From: new(TextKey("n")), Shard: 2}}, Default: new(3)}, TextKey("mm"), 3},
	} {
		if got, err := c.function.Place(c.key, 10); got != c.want || err != nil {
			t.Errorf("%s goes to shard %d, want %d", c.key.Text, got, c.want)
		}
	}
}

func TestPrefixReachesItsReducer(t *testing.T) {
	for _, reducers := range []int{1, 2, 7, 16, 31, 1000, 29791, MaxReducers} {
		for reducer := range reducers {
			hash := int32(1) // as BinaryPartitioner computes it, over signed bytes
			for _, b := range Prefix(reducer, reducers) {
				hash = 31*hash + int32(int8(b))
			}
			if got := int(hash&0x7fffffff) % reducers; got != reducer {
				t.Fatalf("the prefix of reducer %d of %d reaches %d", reducer, reducers, got)
			}
		}
	}
}
