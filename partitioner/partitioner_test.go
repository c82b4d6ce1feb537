package partitioner

import "testing"

func TestFunctions(t *testing.T) {
	for _, c := range []struct {
		function Function
		key      Key
		want     int
	}{
		{CRC32, TextKey("example.com"), 5},
		{CRC32, TextKey("/index.html"), 4},
		{CRC32, TextKey("café"), 7},
		{CRC32, TextKey("\U0001F600"), 6},
		{CRC32, IntKey(42), 8},
		{Modulo, IntKey(42), 2},
		{Modulo, IntKey(-7), 3},
		{Modulo, IntKey(-1 << 63), 2},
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
