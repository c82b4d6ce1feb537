package input

import (
	"cmp"
	"slices"

	"logmill/internal/storage"
)

// LeastPiece is the size up to which a Range is never cut.
const LeastPiece = digestWindow

// Split cuts ranges into pieces of about size bytes, where their files can be read from the middle.
func Split(files *storage.FS, ranges []Range, size int64) []Range {
	size = max(1, size/digestWindow) * digestWindow
	var pieces []Range
	for _, r := range ranges {
		if r.Bytes() > size+size/2 && !r.Unsplit && r.splittable(files) {
			for end := (r.Start/digestWindow)*digestWindow + size; end+size/2 < min(r.End, r.Size); end += size {
				piece := r
				piece.End, r.Start, r.Cut = end, end, true
				pieces = append(pieces, piece)
			}
		}
		pieces = append(pieces, r)
	}
	return pieces
}

func (r Range) splittable(files *storage.FS) bool {
	content, err := r.Open(files, r.Shift)
	if err != nil {
		return false // its reader will meet the error
	}
	defer content.Close()
	return content.Seekable()
}

// Share cuts ranges into pieces that a number of workers can take in turn, and so finish together.
func Share(files *storage.FS, ranges []Range, workers int) []Range {
	most := int64(8 << 20)
	if slices.ContainsFunc(ranges, func(r Range) bool { return !storage.IsLocal(cmp.Or(r.Staged, r.Path)) }) {
		most = 64 << 20 // each costs a connection, and what was sent ahead on it
	}
	pieces := Split(files, ranges, min(most, TotalBytes(ranges)/int64(4*workers)))
	// A large archive cannot be shared, so it starts first.
	slices.SortStableFunc(pieces, func(a, b Range) int { return cmp.Compare(b.Bytes()/(2*most), a.Bytes()/(2*most)) })
	return pieces
}

// TotalBytes adds up the Bytes of ranges.
func TotalBytes(ranges []Range) (total int64) {
	for _, r := range ranges {
		total += r.Bytes()
	}
	return total
}
