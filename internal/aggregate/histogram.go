package aggregate

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"

	"logmill/internal/value"
)

const (
	// ExactHistogram is the most values that are kept as they are.
	ExactHistogram = 1024
	// Accuracy bounds the error of a percentile of more, as a share of its value.
	Accuracy = 0.005
	// binsSize is about what values over eight powers of ten take.
	binsSize = 16 << 10
)

// A histogram finds percentiles: exactly, and then with a DDSketch.
type histogram struct {
	values []int64
	bins   *ddsketch.DDSketch
}

func (h *histogram) Add(values []int64) (grown int) {
	before := cap(h.values)
	if h.bins == nil {
		if len(h.values)+len(values) <= ExactHistogram {
			h.values = append(h.values, values...)
			return 8 * (cap(h.values) - before)
		}
		h.estimate()
		grown = binsSize - 8*before
	}
	for _, v := range values {
		const largest = 1e300 // that the bins can hold
		_ = h.bins.Add(max(-largest, min(value.ToFloat(v), largest)))
	}
	return grown
}

func (h *histogram) estimate() {
	h.bins, _ = ddsketch.LogUnboundedDenseDDSketch(Accuracy) // it fails only for an accuracy that cannot be
	h.Add(h.values)
	h.values = nil
}

// percentile returns the least value that at least a share of all are no greater than.
func (h *histogram) percentile(percent float64) int64 {
	count := float64(len(h.values))
	if h.bins != nil {
		count = h.bins.GetCount()
	} else if count == 0 {
		return value.Missing
	}
	const slack = 1 - 1e-14 // or 99.9% of 1,000 would be a hair over 999
	index := max(0, math.Ceil(percent*count/100*slack)-1)
	if h.bins == nil {
		slices.Sort(h.values)
		return h.values[int(index)]
	}
	estimate, _ := h.bins.GetValueAtQuantile(min(1, (index+0.5)/(count-1)))
	// More digits would only be noise.
	estimate, _ = strconv.ParseFloat(strconv.FormatFloat(estimate, 'e', 5, 64), 64)
	return value.FromFloat(estimate)
}

func (h *histogram) Append(dst []byte) []byte {
	if h.bins != nil {
		dst = append(dst, estimatedForm)
		h.bins.Encode(&dst, true)
		return dst
	}
	slices.Sort(h.values)
	dst = append(dst, exactForm)
	for _, v := range h.values {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
	}
	return dst
}

func (h *histogram) Merge(stored []byte) error {
	if stored[0] == exactForm {
		return mergeExact(h, stored[1:])
	}
	if h.bins == nil {
		h.estimate()
	}
	if h.bins.DecodeAndMergeWith(stored[1:]) != nil {
		return errDamaged
	}
	return nil
}
