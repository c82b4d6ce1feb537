package partitioner

// PrefixLen is the number of leading key bytes that Hadoop's BinaryPartitioner must be told to hash.
const PrefixLen = 3

// MaxReducers is the number of reducers that prefixes can tell apart.
const MaxReducers = 100_000

// Prefix returns the bytes that make BinaryPartitioner send a key to the given reducer.
//
// Hadoop folds them as h = 31*h + b from 1, which gives 31³ + 31²a + 31b + c,
// so the prefix is the wanted remainder written in base 31.
func Prefix(reducer, reducers int) [PrefixLen]byte {
	const base = 31
	t := ((reducer-base*base*base)%reducers + reducers) % reducers
	return [PrefixLen]byte{byte(t / (base * base)), byte(t / base % base), byte(t % base)}
}
