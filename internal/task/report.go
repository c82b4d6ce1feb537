package task

import (
	"fmt"

	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

// Counts accounts for lines: each is accepted, filtered or rejected.
type Counts struct {
	Lines    int64 `json:"lines"`
	Accepted int64 `json:"accepted"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
	// Expired counts the lines that came too late for some table. They are among the accepted or the filtered.
	Expired int64 `json:"expired"`
}

// Add adds other Counts.
func (c *Counts) Add(other Counts) {
	c.Lines += other.Lines
	c.Accepted += other.Accepted
	c.Filtered += other.Filtered
	c.Rejected += other.Rejected
	c.Expired += other.Expired
}

// A Report says what came of reading a file, or a piece of one.
type Report struct {
	File int `json:"file"`
	Counts
	// Blank counts the filtered lines that were empty or comments.
	Blank int64 `json:"blank"`
	// End is the offset that was reached.
	End int64 `json:"end"`
	// Events holds the time of every line that parsed.
	Events value.Window `json:"events"`
	Sum    input.Sum    `json:"sum"`
	// Samples holds the starts of the first few rejected lines, and Reason says what was wrong with the first.
	Samples [][]byte `json:"samples,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	// Fault says why the file could not be read, and Changed whether that is because it was rotated meanwhile.
	Fault   string `json:"fault,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	// Straddled says that a record crossed the end of a piece, so that the file must be read again in one.
	Straddled bool `json:"straddled,omitempty"`
}

const (
	maxSamples   = 5
	maxSampleLen = 4 << 10
	// tolerated is how many rejects a file may have, whatever their share.
	tolerated = 100
)

// Add merges the Report of a later piece of the same file.
func (r *Report) Add(piece Report) {
	r.Events = r.Events.Join(piece.Events)
	r.Counts.Add(piece.Counts)
	r.Blank += piece.Blank
	r.Straddled = r.Straddled || piece.Straddled
	r.End = max(r.End, piece.End)
	r.Sum.Add(piece.Sum)
	if r.Reason == "" {
		r.Samples, r.Reason = piece.Samples, piece.Reason
	}
	if r.Fault == "" {
		r.Fault, r.Changed = piece.Fault, piece.Changed
	}
}

// Parsed returns the number of lines that fitted the format.
func (r *Report) Parsed() int64 { return r.Lines - r.Blank - r.Rejected }

// Verdict says why nothing should be taken from the file, or is empty if it is sound.
// Proven says that other lines of it have parsed.
func (r *Report) Verdict(in *jobspec.Input, proven bool) string {
	share := float64(r.Rejected) / float64(r.Lines-r.Blank)
	switch {
	case r.Fault != "":
		return r.Fault
	case r.Rejected > 0 && r.Parsed() == 0 && !proven:
		return fmt.Sprintf("no line fits the job's format (%s); %s", r.Reason, in.Format.Advice(r.Samples))
	case r.Rejected > tolerated && share > in.MaxRejected:
		return fmt.Sprintf("%d of %d lines do not fit the job's format (%s); %s; or raise input.max_rejected to load the rest without them",
			r.Rejected, r.Lines-r.Blank, r.Reason, in.Format.Advice(r.Samples))
	}
	return ""
}
