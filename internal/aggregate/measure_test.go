package aggregate

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"logmill/internal/proptest"
	"logmill/internal/value"
)

// sum gives a measure's text and stored state, having stored the state of each part and merged those.
func sum(t rapid.TB, m Measure, parts ...[]int64) (text, stored string) {
	codec, all, one := NewCodec(), make([]State, 1), make([]State, 1)
	Reset(all, m.Ops())
	for _, part := range parts {
		Reset(one, m.Ops())
		for _, v := range part {
			one[0].Sketch.Add([]int64{v})
		}
		state, _ := codec.AppendStored(nil, one)
		if err := codec.MergeStored(all, m.Ops(), state); err != nil {
			t.Fatal(err)
		}
	}
	state, _ := codec.AppendStored(nil, all)
	return string(m.AppendValue(nil, all, "NULL")), string(state)
}

func hashes(from, count int) (all []int64) {
	for n := range count {
		all = append(all, HashText(fmt.Append(nil, "user-", from+n)))
	}
	return all
}

func TestDistinctIsExactAndThenWithinItsError(t *testing.T) {
	for _, count := range []int{0, 1, 3, ExactSet} {
		if got, _ := sum(t, Measure{Function: Distinct}, hashes(0, count), hashes(0, count/2)); got != strconv.Itoa(count) {
			t.Errorf("%d values count as %s", count, got)
		}
	}
	const trials = 20
	for _, count := range []int{ExactSet + 1, 10_000, 50_000, 200_000} {
		var squares float64
		for trial := range trials {
			text, _ := sum(t, Measure{Function: Distinct}, hashes(trial*count, count))
			got, _ := strconv.ParseFloat(text, 64)
			squares += (got/float64(count) - 1) * (got/float64(count) - 1)
		}
		if typical := math.Sqrt(squares / trials); typical > 0.011 {
			t.Errorf("the error of %d values is typically %.2f%%", count, 100*typical)
		}
	}
}

func TestPercentilesAreExactAndThenWithinTheirError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, count := range []int{1, 2, 1000, ExactHistogram + 1, 100_000} {
		values := make([]int64, count)
		for i := range values {
			values[i] = value.FromFloat(math.Round(math.Exp(random.NormFloat64()*3)*100)/100 - 0.05) // with zeros, and some below
		}
		sorted := slices.Sorted(slices.Values(values))
		for _, tenths := range []int{0, 10, 500, 950, 999, 1000} {
			text, _ := sum(t, Measure{Function: Percentile, Percent: float64(tenths) / 10}, values[:count/2], values[count/2:])
			got, _ := strconv.ParseFloat(text, 64)
			want := value.ToFloat(sorted[max(0, (count*tenths+999)/1000-1)])
			if count <= ExactHistogram && got != want || math.Abs(got-want) > 1.002*Accuracy*math.Abs(want) {
				t.Errorf("the %v percentile of %d values is %v, want %v", float64(tenths)/10, count, got, want)
			}
		}
	}
}

func TestASketchDoesNotDependOnHowItsValuesCame(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		m := rapid.SampledFrom([]Measure{{Function: Distinct}, {Function: Percentile, Percent: 95}}).Draw(t, "measure")
		values := hashes(0, rapid.SampledFrom([]int{0, 5, ExactHistogram, ExactHistogram + 1, ExactSet, ExactSet + 1, 5000}).Draw(t, "count"))
		for i := 0; i < len(values) && m.Function == Percentile; i++ {
			values[i] = value.FromFloat(float64(values[i] % 5000))
		}
		cut := rapid.IntRange(0, len(values)).Draw(t, "cut")
		text, stored := sum(t, m, values)
		if gotText, gotStored := sum(t, m, values[cut:], values[:cut]); gotText != text || gotStored != stored {
			t.Fatalf("in two parts it gives %s, and whole %s", gotText, text)
		}
	})
}

// Tables hold these. If one changes, so must stateFormat, with a way to read the old.
func TestStoredStatesKeepTheirForm(t *testing.T) {
	var floats []int64
	for n := range 2000 {
		floats = append(floats, value.FromFloat(float64(n)/8))
	}
	digest := sha256.New()
	for _, count := range []int{2, 5000} {
		text, stored := sum(t, Measure{Function: Distinct}, append(hashes(0, count), HashNumber(7)))
		_, _ = fmt.Fprint(digest, text, stored)
		text, stored = sum(t, Measure{Function: Percentile, Percent: 50}, floats[:min(count, len(floats))])
		_, _ = fmt.Fprint(digest, text, stored)
	}
	if got := fmt.Sprintf("%.8x", digest.Sum(nil)); got != "524a13b815f1b94e" {
		t.Errorf("their digest is now %s", got)
	}
}
